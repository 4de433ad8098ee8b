#include "protocol/bodies/json_reader.h"

#include <absl/strings/match.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "protocol/codes.h"
#include "protocol/text.h"

namespace ramjet::protocol {
namespace {

Result<nlohmann::json> parse_document(std::string_view text, std::size_t max_values) {
  if (text.empty()) return fail(ResponseCode::invalid_parameter, "it is empty");
  const auto standard = standardise_json(text, max_values);
  if (!standard) return pass_on(standard);
  try {
    return nlohmann::json::parse(standard->data(), standard->data() + standard->size());
  } catch (const nlohmann::json::exception& error) {
    return fail(ResponseCode::invalid_parameter, "it is not JSON: {}", excerpt(error.what()));
  }
}

template <typename Integer>
void read_integer(const JsonValue& value, std::string_view text, Integer& out) {
  if (const auto number = parse_integer<Integer>(text)) {
    out = *number;
  } else {
    value.reject(fmt::format("has {}, not a {}-bit integer", excerpt(text), 8 * sizeof out));
  }
}

bool is_absent(const nlohmann::json& value) {
  if (!value.is_object()) return value.is_null();
  const auto reference = value.find("$ref");
  // Absent members do not count, since they are gone once the object has been read and written.
  return reference != value.end() && std::ranges::all_of(value, [&](const nlohmann::json& member) {
           return &member == &*reference || is_absent(member);
         });
}

std::size_t depth_of(const nlohmann::json& value) {
  if (!value.is_structured()) return 0;
  std::size_t deepest = 0;
  for (const nlohmann::json& part : value) deepest = std::max(deepest, depth_of(part));
  return deepest + 1;
}

std::string scalar_text(const JsonValue& value) {
  std::string text;
  value.read(text);
  return text;
}

}  // namespace

JsonValue::JsonValue(const nlohmann::json* value, std::string_view key, std::string& problem)
    : value_(value), key_(key), problem_(&problem) {
  if (present() && is_absent(*value_)) value_ = nullptr;
}

JsonValue JsonValue::operator[](std::string_view key) const {
  if (!present()) return {nullptr, key, *problem_};
  if (!value_->is_object()) reject("is not an object");
  const auto found = value_->find(key);
  return {found == value_->end() ? nullptr : &*found, key, *problem_};
}

JsonValue JsonValue::required() const {
  if (!present() || (value_->is_string() && value_->get_ref<const std::string&>().empty())) {
    reject("is missing");
  }
  return *this;
}

std::vector<JsonValue> JsonValue::items() const {
  std::vector<JsonValue> items;
  if (present() && !value_->is_array()) {
    reject("is not an array");
  } else if (present()) {
    for (const nlohmann::json& value : *value_) {
      if (const JsonValue item(&value, key_, *problem_); item.present()) items.push_back(item);
    }
  }
  return items;
}

std::vector<JsonValue> JsonValue::members() const {
  std::vector<JsonValue> members;
  if (present() && !value_->is_object()) {
    reject("is not an object");
  } else if (present()) {
    for (const auto& [key, value] : value_->get_ref<const nlohmann::json::object_t&>()) {
      if (const JsonValue member(&value, key, *problem_); member.present())
        members.push_back(member);
    }
  }
  return members;
}

void JsonValue::read(std::string& out) const {
  if (!present()) return;
  if (value_->is_structured()) return reject("is an object or an array, not a single value");
  out = value_->is_string() ? value_->get_ref<const std::string&>() : text();
}

void JsonValue::read(std::int32_t& out) const {
  if (present()) read_integer(*this, scalar_text(*this), out);
}

void JsonValue::read(std::int64_t& out) const {
  if (present()) read_integer(*this, scalar_text(*this), out);
}

void JsonValue::read(bool& out) const {
  if (present()) out = parse_boolean(scalar_text(*this));
}

void JsonValue::read_key(std::int32_t& out) const { read_integer(*this, key_, out); }

void JsonValue::read_key(std::int64_t& out) const { read_integer(*this, key_, out); }

std::optional<std::size_t> JsonValue::ordinal_in(std::span<const std::string_view> names) const {
  const std::string given = scalar_text(*this);
  const auto number = parse_integer<std::size_t>(given);
  for (std::size_t ordinal = 0; ordinal < names.size(); ++ordinal) {
    const std::string_view name = names[ordinal];
    if (number == ordinal || absl::EqualsIgnoreCase(given, {name.data(), name.size()})) {
      return ordinal;
    }
  }
  return std::nullopt;
}

std::string JsonValue::text() const {
  // dump() allocates half a kilobyte per call, and most of what is read here is an integer.
  if (value_->is_number_unsigned()) return std::to_string(value_->get<std::uint64_t>());
  if (depth_of(*value_) > max_kept_depth) {
    reject(fmt::format("nests more than {} deep", max_kept_depth));
  }
  return value_->dump();
}

void JsonValue::reject(std::string_view complaint) const {
  if (problem_->empty()) *problem_ = fmt::format("{} {}", excerpt(key_), complaint);
}

Result<void> read_json(std::string_view subject, std::string_view text, std::size_t max_values,
                       absl::FunctionRef<void(const JsonValue&)> read) {
  const auto document = parse_document(text, max_values);
  std::string problem;
  if (!document) {
    problem = document.error().message;
  } else if (const JsonValue root(&*document, subject, problem);
             root.present() && document->is_object()) {
    read(root);
  } else {
    problem = "it is not an object";
  }
  if (!problem.empty())
    return fail(ResponseCode::invalid_parameter, "bad {}: {}", subject, problem);
  return {};
}

}  // namespace ramjet::protocol
