#pragma once

#include <concepts>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/buffer.h"

namespace ramjet::protocol {

/// fastjson writes {0:"a"}, and old Go clients can read nothing else.
enum class IntegerKeys : std::uint8_t { bare, quoted };

/// Writes JSON with no whitespace, which the Go client needs, and no tree in between.
class JsonWriter {
 public:
  explicit JsonWriter(IntegerKeys integer_keys = IntegerKeys::bare) : integer_keys_(integer_keys) {}

  /// `write_members` calls member(), or key() and then something that writes a value.
  template <typename WriteMembers>
  void object(WriteMembers write_members) {
    open('{');
    write_members();
    close('}');
  }

  template <typename WriteItems>
  void array(WriteItems write_items) {
    open('[');
    write_items();
    close(']');
  }

  template <typename Value>
  void member(std::string_view name, const Value& content) {
    key(name).value(content);
  }

  template <typename Value>
  void member(std::string_view name, const std::optional<Value>& content) {
    if (content) member(name, *content);
  }

  JsonWriter& key(std::string_view name);
  JsonWriter& key(std::int64_t number);

  /// fastjson writes such a key as the object that it is.
  template <typename Struct>
    requires std::is_aggregate_v<Struct> && std::is_class_v<Struct>
  JsonWriter& key(const Struct& name) {
    value(name);
    return end_key();
  }

  /// A struct is written by a `void write_value(JsonWriter&, const Struct&)` in its own namespace.
  template <typename Value>
  void value(const Value& content) {
    if constexpr (std::same_as<Value, bool>) {
      raw(content ? "true" : "false");
    } else if constexpr (std::is_arithmetic_v<Value>) {
      raw(std::to_string(content));
    } else if constexpr (std::convertible_to<Value, std::string_view>) {
      string(content);
    } else {
      write_value(*this, content);
    }
  }

  template <typename Value>
  void value(const std::vector<Value>& items) {
    array([&] {
      for (const Value& item : items) value(item);
    });
  }

  template <typename Key, typename Value>
  void value(const std::map<Key, Value>& members) {
    object([&] {
      for (const auto& [name, content] : members) key(name).value(content);
    });
  }

  /// A value that is JSON already.
  void raw(std::string_view json);

  std::string text() const { return std::string(out_.view()); }

 private:
  JsonWriter& end_key();
  void string(std::string_view content);
  void open(char bracket);
  void close(char bracket);
  void separate();

  Buffer out_;
  IntegerKeys integer_keys_;
  bool needs_comma_ = false;
};

template <typename Struct>
std::string write_json(const Struct& content, IntegerKeys integer_keys = IntegerKeys::bare) {
  JsonWriter writer(integer_keys);
  writer.value(content);
  return writer.text();
}

/// `write_members` takes the writer.
template <typename WriteMembers>
std::string write_object(WriteMembers write_members) {
  JsonWriter json;
  json.object([&] { write_members(json); });
  return json.text();
}

/// For a function that gives a visitor each key of a struct, with its member.
inline auto writing_to(JsonWriter& json) {
  return [&json](std::string_view key, const auto& member) { json.member(key, member); };
}

}  // namespace ramjet::protocol
