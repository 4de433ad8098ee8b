#pragma once

#include <absl/functional/function_ref.h>

#include <cstddef>
#include <cstdint>
#include <map>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "protocol/bodies/json_dialect.h"
#include "runtime/result.h"

namespace ramjet::protocol {

/// For a value that is kept as text. It leaves room for the table that it may be saved in.
inline constexpr std::size_t max_kept_depth = 16;

/// Bounds the memory that a peer's body can take. A full frame of topics stays below it.
inline constexpr std::size_t max_json_values = 1'000'000;

/// For tables that are state files too, and so may outgrow a frame.
inline constexpr std::size_t any_number_of_values = SIZE_MAX;

/// A view of one value in a document, valid within the call to read_json that made it.
///
/// It is as lenient as fastjson: numbers and strings stand for each other, and a null or a
/// {"$ref":...} is absent. Reading an absent value changes nothing. Reading one of the wrong type
/// fails the whole document, so the code that reads needs no checks.
class JsonValue {
 public:
  JsonValue(const nlohmann::json* value, std::string_view key, std::string& problem);

  bool present() const { return value_ != nullptr; }

  /// The name of the member that this is, or is an item of.
  std::string_view key() const { return key_; }

  /// `key` must outlive the result.
  JsonValue operator[](std::string_view key) const;

  /// Fails the document if this is absent, or an empty string.
  JsonValue required() const;

  /// Both leave out what is absent. Members come in key order.
  std::vector<JsonValue> items() const;
  std::vector<JsonValue> members() const;

  void read(std::string& out) const;
  void read(std::int32_t& out) const;
  void read(std::int64_t& out) const;
  void read(bool& out) const;

  template <typename Value>
  void read(std::optional<Value>& out) const {
    if (present()) read(out.emplace());
  }

  template <typename Value>
  void read(std::vector<Value>& out) const {
    for (const JsonValue& item : items()) item.read(out.emplace_back());
  }

  template <typename Key, typename Value>
  void read(std::map<Key, Value>& out) const {
    for (const JsonValue& member : members()) {
      Key key{};
      member.read_key(key);
      member.read(out[key]);
    }
  }

  /// A struct is read by a `void read_value(const JsonValue&, Struct&)` in its own namespace.
  template <typename Struct>
  void read(Struct& out) const {
    if (present()) read_value(*this, out);
  }

  /// Takes a name in any case, or an ordinal. An unknown one counts as absent.
  template <typename Enum>
  void read_enum(Enum& out, std::span<const std::string_view> names) const {
    if (const auto ordinal = ordinal_in(names)) out = static_cast<Enum>(*ordinal);
  }

  /// This value, which must be present, as standard JSON. Past max_kept_depth it fails the
  /// document.
  std::string text() const;

  /// Fails the document with "`key` `complaint`".
  void reject(std::string_view complaint) const;

 private:
  void read_key(std::string& out) const { out = key_; }
  void read_key(std::int32_t& out) const;
  void read_key(std::int64_t& out) const;
  std::optional<std::size_t> ordinal_in(std::span<const std::string_view> names) const;

  const nlohmann::json* value_;
  std::string_view key_;
  std::string* problem_;
};

/// Parses an object in fastjson's dialect and gives it to `read`. A key may be a bare integer or
/// an object, and is then read as its text. Fails with invalid_parameter, naming `subject`.
Result<void> read_json(std::string_view subject, std::string_view text, std::size_t max_values,
                       absl::FunctionRef<void(const JsonValue&)> read);

template <typename Struct>
Result<Struct> parse_json(std::string_view subject, std::string_view text,
                          std::size_t max_values = max_json_values) {
  Struct out;
  const auto parsed =
      read_json(subject, text, max_values, [&out](const JsonValue& root) { root.read(out); });
  if (!parsed) return pass_on(parsed);
  return out;
}

/// For a document that only wraps one member. If that is absent, the result is an empty Value.
template <typename Value>
Result<Value> parse_json_member(std::string_view subject, std::string_view text,
                                std::string_view key, std::size_t max_values = max_json_values) {
  Value out;
  const auto parsed =
      read_json(subject, text, max_values, [&](const JsonValue& root) { root[key].read(out); });
  if (!parsed) return pass_on(parsed);
  return out;
}

/// For a function that gives a visitor each key of a struct, with its member.
inline auto reading_from(const JsonValue& json) {
  return [&json](std::string_view key, auto& member) { json[key].read(member); };
}

}  // namespace ramjet::protocol
