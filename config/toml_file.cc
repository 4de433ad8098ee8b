#include "config/toml_file.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>
#include <toml++/toml.h>

#include <algorithm>

#include "protocol/text.h"

namespace ramjet::config {
namespace {

using Shape = Value::Shape;

/// Each dot in a key nests a table, and toml++ recurses through those with no limit of its own.
constexpr std::ptrdiff_t max_dots = 4096;

/// Text that cannot be parsed is quoted in errors, unless it looks like this.
bool may_hold_a_secret(std::string_view text) {
  const std::string lower = absl::AsciiStrToLower(std::string(text));
  return absl::StrContains(lower, "passw") || absl::StrContains(lower, "secret");
}

std::string line_of(std::string_view text, std::size_t number) {
  const std::vector<std::string> lines = absl::StrSplit(std::string(text), '\n');
  return number >= 1 && number <= lines.size() ? lines[number - 1] : "";
}

Result<toml::table> parse_toml(std::string_view text, std::string_view path) {
  if (std::ranges::count(text, '.') > max_dots) {
    return fail(std::errc::invalid_argument, "{}: it has more than {} dots", path, max_dots);
  }
  try {
    return toml::parse(text);
  } catch (const toml::parse_error& error) {
    const auto [line, column] = error.source().begin;
    return fail(std::errc::invalid_argument, "{}:{}: not valid TOML at column {}: {}", path, line,
                column,
                may_hold_a_secret(line_of(text, line))
                    ? "a password is set once, and is safest in 'single quotes'"
                    : error.description());
  }
}

/// Nothing if a value of that shape cannot be of this type.
std::optional<std::string> text_of(const toml::node& node, Shape shape) {
  if (const auto* string = node.as_string()) return string->get();
  if (const auto* number = node.as_integer()) return std::to_string(number->get());
  if (node.is_boolean() && shape == Shape::boolean) return fmt::to_string(node.as_boolean()->get());
  if (!node.is_array() || (shape != Shape::list && shape != Shape::integer_list))
    return std::nullopt;

  std::string text;
  for (const toml::node& item : *node.as_array()) {
    if (item.is_string()) {
      text += item.as_string()->get() + ",";
    } else if (item.is_integer() && shape == Shape::integer_list) {
      text += std::to_string(item.as_integer()->get()) + ",";
    } else {
      return std::nullopt;
    }
  }
  return text;
}

Result<void> assign(Draft& draft, const Key& key, const toml::node& node,
                    const std::string& origin) {
  if (const auto text = text_of(node, key.value.shape)) {
    return draft.set(key, *text, origin, key.name);
  }
  return fail(std::errc::invalid_argument,
              "{}: {}: the value has the wrong type; it takes {}, as in {} = {}", origin, key.name,
              key.value.accepts, key.leaf(), key.value.toml());
}

struct Entry {
  std::string name;
  toml::source_index line;
  const toml::node* node;
};

/// All that should be a key, in the file's order. A known section with nothing in it is not.
std::vector<Entry> entries_of(const toml::table& root, const std::vector<Key>& keys) {
  std::vector<Entry> entries;
  for (const auto& [name, node] : root) {
    const toml::table* section = node.as_table();
    const bool known = std::ranges::count(keys, name.str(), &Key::section) > 0;
    if (section == nullptr || (section->empty() && !known)) {
      entries.push_back({std::string(name.str()), name.source().begin.line, &node});
      continue;
    }
    for (const auto& [leaf, value] : *section) {
      entries.push_back(
          {fmt::format("{}.{}", name.str(), leaf.str()), leaf.source().begin.line, &value});
    }
  }
  std::ranges::sort(entries, {}, &Entry::line);
  return entries;
}

std::string stripped(std::string_view text) {
  return std::string(absl::StripAsciiWhitespace({text.data(), text.size()}));
}

}  // namespace

Result<void> read_toml_file(Draft& draft, const std::string& path, std::string_view text) {
  const auto root = parse_toml(text, path);
  if (!root && absl::EndsWithIgnoreCase(path, ".toml")) return pass_on(root);
  if (!root) {
    return fail(std::errc::invalid_argument,
                "{}; RocketMQ's file needs a name that ends in .conf or .properties",
                root.error().message);
  }
  for (const Entry& entry : entries_of(*root, draft.keys())) {
    const std::string origin = fmt::format("{}:{}", path, entry.line);
    const auto key = draft.find(entry.name);
    draft.note(key ? assign(draft, **key, *entry.node, origin) : pass_on(key, origin));
  }
  return {};
}

Result<void> read_override(Draft& draft, std::string_view assignment) {
  const std::string origin = "--set";
  const std::size_t equals = assignment.find('=');
  if (equals == std::string_view::npos) {
    return fail(std::errc::invalid_argument, "{}: {} is not KEY=VALUE", origin,
                may_hold_a_secret(assignment) ? "the password" : protocol::excerpt(assignment));
  }
  const auto key = draft.find(stripped(assignment.substr(0, equals)));
  if (!key) return pass_on(key, origin);

  if ((*key)->section() == "access" && (*key)->value.is_secret) {
    return fail(std::errc::invalid_argument,
                "{}: `ps` would show {} to anyone; use a file or the environment", origin,
                (*key)->name);
  }

  const std::string text = stripped(assignment.substr(equals + 1));
  // Anything else is taken as it stands: a directory may be called 0x10, or have a # in its name.
  if (text.find_first_of("\"'[") == 0) {
    if (const auto table = parse_toml("value = " + text, origin); table && table->size() == 1) {
      return assign(draft, **key, *table->get("value"), origin);
    }
  }
  return draft.set(**key, text, origin, (*key)->name);
}

}  // namespace ramjet::config
