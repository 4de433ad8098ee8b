#include "config/tunings.h"

#include <algorithm>

#include "config/keys.h"
#include "protocol/bodies/json_reader.h"
#include "protocol/bodies/json_writer.h"
#include "protocol/text.h"
#include "runtime/disk.h"
#include "runtime/state_file.h"

namespace ramjet::config {
namespace {

constexpr std::int32_t tunings_format = 1;

std::string path_of_tunings(const Settings& settings, Role server) {
  if (server == Role::broker) return settings.broker.store.dir + "/ramjet/settings.json";
  return directory_of(settings.nameserver.kv_file) + "/ramjetSettings.json";
}

}  // namespace

static void write_value(protocol::JsonWriter& json, const Tuning& tuning) {
  json.object([&] {
    json.member("value", tuning.value);
    json.member("configured", tuning.configured);
  });
}

static void read_value(const protocol::JsonValue& json, Tuning& tuning) {
  json["value"].read(tuning.value);
  json["configured"].read(tuning.configured);
}

static Result<void> read_tunings(Tunings& tunings) {
  const auto text = read_small_file(tunings.path);
  if (!text) return is_missing(text.error()) ? Result<void>() : pass_on(text);
  return protocol::read_json("file", *text, protocol::max_json_values, [&](const auto& json) {
    std::int32_t format = 0;
    json["format"].required().read(format);
    if (format != tunings_format) json["format"].reject("is that of a later Ramjet");
    json["settings"].read(tunings.entries);
  });
}

std::string Tunings::text() const {
  return protocol::write_object([&](protocol::JsonWriter& json) {
           json.member("format", tunings_format);
           json.member("settings", entries);
         }) +
         "\n";
}

bool belongs_to(Role server, const Key& key) {
  return (key.section() == "nameserver") == (server == Role::nameserver);
}

Result<Tunings> apply_tunings(Configuration& configuration, Role server) {
  Tunings tunings{path_of_tunings(configuration.settings, server)};
  const std::string subject =
      fmt::format("cannot use the settings that were changed at run time; to drop them, remove {}",
                  tunings.path);
  if (const auto read = read_tunings(tunings); !read) return pass_on(read, subject);

  const std::vector<Key> keys = keys_of(configuration.settings);
  for (const auto& [name, tuning] : std::exchange(tunings.entries, {})) {
    const auto key = std::ranges::find(keys, name, &Key::name);
    if (key == keys.end() || !key->is_live || !belongs_to(server, *key)) {
      return fail(std::errc::invalid_argument, "{}: {} is not such a key", subject,
                  protocol::excerpt(name));
    }
    if (key->value.text() != tuning.configured) {
      tunings.has_outdated = true;
      continue;
    }
    if (const auto set = key->value.set(tuning.value); !set) {
      return pass_on(set, subject + ": " + name);
    }
    configuration.origins[key->name] = "set at run time";
    tunings.entries[name] = tuning;
  }
  return tunings;
}

}  // namespace ramjet::config
