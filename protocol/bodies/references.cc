#include "protocol/bodies/references.h"

#include <nlohmann/json.hpp>

#include "protocol/bodies/json_reader.h"

namespace ramjet::protocol {
namespace {

using Json = nlohmann::json;

constexpr std::size_t max_growth_factor = 16;

/// "$.table.a\-b[0]" as "/table/a-b/0". Dots and brackets part the names; a backslash escapes.
Json::json_pointer pointer_for(std::string_view path) {
  constexpr std::string_view punctuation = R"(\.[]')";
  Json::json_pointer pointer;
  std::string name;
  bool is_escaped = false;
  for (const char letter : fmt::format("{}.", path.substr(1))) {
    if (std::exchange(is_escaped, false) || punctuation.find(letter) == punctuation.npos) {
      name += letter;
    } else if (letter == '\\') {
      is_escaped = true;
    } else if (!name.empty()) {
      pointer /= std::exchange(name, {});
    }
  }
  return pointer;
}

/// Copies come from the document as it was, so references that form a circle end.
void resolve(Json& value, const Json& original, std::size_t& bytes_left) {
  if (!value.is_structured() || bytes_left == 0) return;
  if (value.size() != 1 || !value.contains("$ref")) {
    for (Json& part : value) resolve(part, original, bytes_left);
    return;
  }
  const std::string* path = value.front().get_ptr<const std::string*>();
  if (path == nullptr || !path->starts_with('$')) return;
  try {
    value = original.at(pointer_for(*path));
  } catch (const Json::exception&) {
    return;  // Even contains() throws, for an index that is too large.
  }
  bytes_left -= std::min(bytes_left, value.dump().size());
}

}  // namespace

std::optional<std::string> resolve_references(std::string_view text) {
  if (text.find(R"("$ref")") == std::string_view::npos) return std::nullopt;
  std::string standard;
  if (!read_json("file", text, any_number_of_values,
                 [&](const JsonValue& root) { standard = root.text(); })) {
    return std::nullopt;
  }
  const Json original = Json::parse(standard);
  Json resolved = original;
  std::size_t bytes_left = max_growth_factor * text.size();
  resolve(resolved, original, bytes_left);
  return resolved.dump();
}

}  // namespace ramjet::protocol
