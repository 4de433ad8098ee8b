#include "nameserver/settings.h"

#include "protocol/bodies/json_reader.h"
#include "protocol/bodies/json_writer.h"
#include "protocol/bodies/routes.h"
#include "protocol/text.h"
#include "runtime/state_file.h"

namespace ramjet::nameserver {
namespace {

using protocol::excerpt;
using protocol::ResponseCode;

constexpr std::string_view table_key = "configTable";

Result<void> check_limits(const std::map<std::string, Settings::Space>& spaces) {
  std::size_t count = 0;
  std::size_t bytes = 0;
  for (const auto& [name, space] : spaces) {
    count += space.size();
    bytes += name.size();
    for (const auto& [key, value] : space) bytes += key.size() + value.size();
  }
  if (count <= max_settings && bytes <= max_settings_bytes) return {};
  return fail(ResponseCode::invalid_parameter,
              "that would make {} settings of {} bytes; the limits are {} and {}", count, bytes,
              max_settings, max_settings_bytes);
}

}  // namespace

Settings::Settings(std::string path, protocol::Router& router) : path_(std::move(path)) {
  router.add<protocol::PutSettingRequest>(*this);
  router.add<protocol::DeleteSettingRequest>(*this);
  router.add<protocol::GetSettingRequest>(*this);
  router.add<protocol::ListSettingsRequest>(*this);
}

Task<Result<void>> Settings::load() {
  const auto contents = co_await read_state_file(host_disk(), path_);
  if (!contents) co_return pass_on(contents);
  if (!contents->has_value()) co_return {};
  const auto parsed = protocol::read_json(
      "settings file", **contents, protocol::any_number_of_values,
      [this](const protocol::JsonValue& json) { json[table_key].required().read(spaces_); });
  if (!parsed) co_return pass_on(parsed, path_);
  co_return {};
}

Task<Result<void>> Settings::save(Spaces changed) {
  protocol::JsonWriter json;
  json.object([&] { json.member(table_key, changed); });
  if (const std::size_t slash = path_.rfind('/'); slash != std::string::npos && slash > 0) {
    const auto made = co_await make_durable_directories(host_disk(), path_.substr(0, slash));
    if (!made) co_return made;
  }
  const auto saved = co_await replace_state_file(host_disk(), path_, json.text());
  if (saved) spaces_ = std::move(changed);
  co_return saved;
}

const Settings::Space* Settings::find(const std::string& space) const {
  const auto found = spaces_.find(space);
  return found == spaces_.end() ? nullptr : &found->second;
}

const std::string* Settings::find(const std::string& space, const std::string& key) const {
  const Space* const settings = find(space);
  if (settings == nullptr) return nullptr;
  const auto found = settings->find(key);
  return found == settings->end() ? nullptr : &found->second;
}

Task<Result<void>> Settings::handle(protocol::PutSettingRequest request) {
  if (request.space == "$ref" || request.key == "$ref") {
    co_return fail(ResponseCode::invalid_parameter, "$ref is a reserved name in RocketMQ's JSON");
  }
  const auto turn = co_await changing_.acquire();
  Spaces changed = spaces_;
  changed[request.space][request.key] = std::move(request.value);
  if (const auto checked = check_limits(changed); !checked) co_return checked;
  co_return co_await save(std::move(changed));
}

Task<Result<void>> Settings::handle(protocol::DeleteSettingRequest request) {
  const auto turn = co_await changing_.acquire();
  if (find(request.space, request.key) == nullptr) co_return {};
  Spaces changed = spaces_;
  changed[request.space].erase(request.key);
  if (changed[request.space].empty()) changed.erase(request.space);
  co_return co_await save(std::move(changed));
}

Result<protocol::SettingResponse> Settings::handle(
    const protocol::GetSettingRequest& request) const {
  if (const std::string* value = find(request.space, request.key)) {
    return protocol::SettingResponse{*value};
  }
  return fail(ResponseCode::query_not_found, "the namespace {} has no setting {}",
              excerpt(request.space), excerpt(request.key));
}

Result<protocol::BodyResponse> Settings::handle(
    const protocol::ListSettingsRequest& request) const {
  if (const Space* space = find(request.space)) {
    return protocol::BodyResponse{to_json(protocol::KeyValues{*space})};
  }
  return fail(ResponseCode::query_not_found, "the namespace {} has no settings",
              excerpt(request.space));
}

}  // namespace ramjet::nameserver
