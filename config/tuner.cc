#include "config/tuner.h"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include <algorithm>

#include "config/java_properties.h"
#include "config/translation.h"
#include "protocol/names.h"
#include "protocol/text.h"
#include "runtime/core.h"
#include "runtime/log.h"
#include "runtime/state_file.h"

namespace ramjet::config {
namespace {

using protocol::ResponseCode;

constexpr std::size_t max_change_bytes = 16_KiB;

/// What RocketMQ's tools look for, and Ramjet has no key for.
constexpr std::pair<std::string_view, std::string_view> fixed_properties[] = {
    {"filterServerNums", "0"},   {"msgTraceTopicName", protocol::trace_topic},
    {"slaveReadEnable", "true"}, {"traceOn", "true"},
    {"useTLS", "false"},
};

/// Yields whether the line is about the key.
Result<bool> apply_line(const JavaProperty& line, const Key& key) {
  const auto property = std::ranges::find(key.properties, line.name, &Property::name);
  if (property == key.properties.end() && line.name != key.name) return false;
  const auto text =
      line.name == key.name ? line.value : translate(*property, line.value, key.value.text());
  if (const auto set = text.and_then(key.value.set); !set) {
    return fail(ResponseCode::invalid_parameter, "{}: {}", line.name, set.error().message);
  }
  return true;
}

}  // namespace

Task<void> Tuner::start() {
  for (const auto& [name, tuning] : tunings_.entries) {
    log::info("{} is \"{}\" as set at run time, and not \"{}\"", name, tuning.value,
              tuning.configured);
  }
  if (!tunings_.has_outdated) co_return;
  log::info("the configuration has changed keys that were set at run time, and wins");
  if (const auto saved = co_await save(); !saved) log::warn("{}", saved.error().message);
}

protocol::ConfigResponse Tuner::describe() const {
  std::map<std::string_view, std::string> values;
  for (const Key& key : keys_of(settings_)) {
    if (!belongs_to(server_, key)) continue;
    values[key.name] = key.value.text();
    for (const Property& property : key.properties) {
      values[property.name] = translate_back(key, property, values[property.name]);
    }
  }
  if (server_ == Role::broker) {
    values.insert(std::begin(fixed_properties), std::end(fixed_properties));
    // Tools take it for the number of CPUs.
    values["clientCallbackExecutorThreads"] = std::to_string(core_count());
  }
  protocol::ConfigResponse response{.version = to_json(version_)};
  for (const auto& [name, value] : values) {
    response.body +=
        fmt::format("{}={}\n", name,
                    absl::StrReplaceAll(value, {{"\\", "\\\\"}, {"\n", "\\n"}, {"\r", "\\r"}}));
  }
  return response;
}

Task<Result<void>> Tuner::change(std::string properties) {
  const auto changes = plan(properties);
  if (!changes) co_return pass_on(changes);
  for (const Key& key : keys_of(settings_)) {
    const std::string before = key.value.text();
    if (!changes->contains(key.name) || changes->at(key.name) == before) continue;
    const std::string& value = changes->at(key.name);
    RAMJET_ASSERT(key.value.set(value));
    log::info("{} is now \"{}\", and was \"{}\"", key.name, value, before);
    const auto entry =
        tunings_.entries.try_emplace(std::string(key.name), Tuning{.configured = before}).first;
    entry->second.value = value;
    if (value == entry->second.configured) tunings_.entries.erase(entry);
  }
  version_ = {.counter = version_.counter + 1, .timestamp_ms = wall_time_ms()};
  // In this order, since on a full disk a shorter retention is just what is needed.
  if (const auto saved = co_await save(); !saved) {
    co_return pass_on(saved, "the change is in effect, but will not outlast a restart");
  }
  co_return {};
}

/// Tries the changes on a copy.
Result<Tuner::Changes> Tuner::plan(const std::string& properties) const {
  if (properties.size() > max_change_bytes) {
    return fail(ResponseCode::invalid_parameter, "a change may take {} KiB at most",
                max_change_bytes / 1_KiB);
  }
  const auto lines = parse_java_properties(properties, "the request");
  if (!lines) return fail(ResponseCode::invalid_parameter, "{}", lines.error().message);
  if (lines->empty()) return fail(ResponseCode::invalid_parameter, "the request names no key");

  Settings copy = settings_;
  std::vector<Key> keys = keys_of(copy);
  std::erase_if(keys, [&](const Key& key) { return !key.is_live || !belongs_to(server_, key); });
  Changes changes;
  for (const JavaProperty& line : *lines) {
    bool is_known = false;
    for (const Key& key : keys) {
      const auto applies = apply_line(line, key);
      if (!applies) return pass_on(applies);
      if (*applies) changes[key.name] = key.value.text();
      is_known |= *applies;
    }
    if (is_known) continue;
    std::vector<std::string_view> names;
    std::ranges::transform(keys, back_inserter(names), &Key::name);
    return fail(ResponseCode::no_permission,
                "{} cannot be changed while Ramjet runs. These can, under RocketMQ's names too: {}",
                protocol::excerpt(line.name), fmt::join(names, ", "));
  }
  return changes;
}

Task<Result<void>> Tuner::save() {
  const Semaphore::Permit alone = co_await saving_.acquire();
  auto saved = co_await make_durable_directories(host_disk(), directory_of(tunings_.path));
  if (saved) saved = co_await replace_state_file(host_disk(), tunings_.path, tunings_.text());
  co_return saved;
}

}  // namespace ramjet::config
