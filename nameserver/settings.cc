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

Settings::Settings(std::string path, protocol::Router& router)
    : file_(host_disk(), std::move(path)) {
  router.add<protocol::PutSettingRequest>(*this);
  router.add<protocol::DeleteSettingRequest>(*this);
  router.add<protocol::GetSettingRequest>(*this);
  router.add<protocol::ListSettingsRequest>(*this);
}

Task<Result<void>> Settings::load() {
  const auto loaded = co_await file_.load([this](std::string_view text) {
    Spaces spaces;
    auto parsed = protocol::read_json(
        "settings file", text, protocol::any_number_of_values,
        [&](const protocol::JsonValue& json) { json[table_key].required().read(spaces); });
    if (parsed) spaces_ = std::move(spaces);
    return parsed;
  });
  co_return loaded.map([](bool) {});
}

Task<Result<void>> Settings::save(Spaces changed) {
  protocol::JsonWriter json;
  json.object([&] { json.member(table_key, changed); });
  auto saved = co_await make_durable_directories(host_disk(), directory_of(file_.path()));
  if (saved) saved = co_await file_.save(json.text());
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
