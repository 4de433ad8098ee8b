#include "config/render.h"

#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include <algorithm>

#include "config/guards.h"
#include "config/keys.h"
#include "config/rocketmq_file.h"
#include "protocol/text.h"
#include "runtime/printable.h"

namespace ramjet::config {
namespace {

/// Joins what `start_section` and `describe` yield, for each key. A section of
/// which nothing is said is left out.
template <typename StartSection, typename Describe>
std::string by_section(Settings settings, StartSection start_section, Describe describe) {
  std::string text;
  std::string_view section;
  for (const Key& key : keys_of(settings)) {
    const std::string description = describe(key);
    if (description.empty()) continue;
    if (key.section() != section) {
      section = key.section();
      text += (text.empty() ? "" : "\n") + start_section(section);
    }
    text += description;
  }
  return text;
}

std::string toml_header(std::string_view section) { return fmt::format("[{}]\n", section); }

std::string toml_line(const Key& key) {
  // Read back, the stand-in must not become the secret.
  const bool is_hidden = key.value.is_secret && !key.value.text().empty();
  return fmt::format("{}{} = {}", is_hidden ? "#" : "", key.leaf(), key.value.toml());
}

std::string commented_line(const Key& key, std::string_view comment) {
  return fmt::format("{:<38}  # {}\n", toml_line(key), printable(comment));
}

std::string as_comment(const std::string& text) {
  constexpr std::size_t width = 100;
  std::string comment;
  std::string line = "#";
  for (const std::string& word : std::vector<std::string>(absl::StrSplit(text, ' '))) {
    if (line.size() + 1 + word.size() > width) comment += std::exchange(line, "#") + "\n";
    line += " " + word;
  }
  return comment + line + "\n";
}

std::string note_on(const Property& property) {
  using enum Property::Form;
  const Property::Form form = property.form;
  if (form == hours) return " (h)";
  if (property.clamp)
    return fmt::format(" (clamped to {}-{})", property.clamp->min, property.clamp->max);
  if (form == negated) return " (the opposite)";
  if (form == milliseconds) return " (ms)";
  return form == seconds ? " (s)" : "";
}

std::string property_names(const Key& key) {
  std::vector<std::string> names;
  for (const Property& property : key.properties) {
    names.push_back(fmt::format("`{}`{}", property.name, note_on(property)));
  }
  return fmt::to_string(fmt::join(names, ", "));
}

std::string key_tables() {
  const auto start_table = [](std::string_view section) {
    return fmt::format(
        "### `[{}]`\n\n| Key | Default | Values | Meaning | RocketMQ's key |\n"
        "|---|---|---|---|---|\n",
        section);
  };
  return by_section({}, start_table, [](const Key& key) {
    return fmt::format("| `{}` | `{}` | {} | {} | {} |\n", key.leaf(), key.value.toml(),
                       key.value.accepts, std::string(key.help) + (key.is_live ? " *Live.*" : ""),
                       property_names(key));
  });
}

std::string guard_table(Guard::Verdict verdict) {
  std::string text = "| RocketMQ's key | Accepted | Because Ramjet |\n|---|---|---|\n";
  for (const Guard& guard : guards()) {
    if (guard.verdict != verdict) continue;
    const std::string accepted =
        guard.harmless.empty() ? "empty" : fmt::format("`{}`", guard.harmless);
    text += fmt::format("| `{}` | {} | {} |\n", guard.name, accepted, guard.lack);
  }
  return text;
}

}  // namespace

std::string render_toml(const Configuration& configuration) {
  return by_section(configuration.settings, toml_header, [&](const Key& key) {
    const auto origin = configuration.origins.find(key.name);
    if (origin == configuration.origins.end()) return toml_line(key) + "\n";
    return commented_line(key, origin->second);
  });
}

std::string render_changes(const Configuration& configuration) {
  Settings defaults;
  const std::vector<Key> default_keys = keys_of(defaults);
  std::string text = by_section(configuration.settings, toml_header, [&](const Key& key) {
    const std::string value = key.value.text();
    const auto origin = configuration.origins.find(key.name);
    if (origin == configuration.origins.end()) return std::string();
    // The defaults of these two follow other keys.
    const bool is_default =
        key.name != "nameserver.kv_file" && key.name != "tls.outgoing" &&
        value == std::ranges::find(default_keys, key.name, &Key::name)->value.text();
    if (is_default) return std::string();
    if (origin->second != rocketmq_default) return toml_line(key) + "\n";
    return commented_line(key, rocketmq_default);
  });
  if (!configuration.ignored.empty()) text += "\n# Left out, because Ramjet ignores them:\n";
  for (const std::string& name : configuration.ignored) {
    text += fmt::format("#   {}\n", protocol::excerpt(name));
  }
  return text;
}

std::string render_sample() {
  return "# Ramjet's keys, each with its default; see docs/configuration.md. To change one, remove "
         "the\n"
         "# `#` before it and start with `ramjet serve --config FILE`.\n\n" +
         by_section({}, toml_header, [](const Key& key) {
           return fmt::format("\n{}#{}\n",
                              as_comment(fmt::format("{} Takes {}.", key.help, key.value.accepts)),
                              toml_line(key));
         });
}

std::string render_reference() {
  return fmt::format(
      "## Keys\n\n"
      "A *live* key can also be [changed at run time](operating.md#settings-at-run-time).\n\n{}\n"
      "## RocketMQ keys that stop start-up\n\n"
      "Besides a `storePathCommitLog` that is not `commitlog` under `storePathRootDir`:\n\n{}\n"
      "## RocketMQ keys that get a warning of their own\n\n{}",
      key_tables(), guard_table(Guard::Verdict::stop), guard_table(Guard::Verdict::warn));
}

}  // namespace ramjet::config
