#include "protocol/bodies/json_writer.h"

#include "protocol/text.h"

namespace ramjet::protocol {

JsonWriter& JsonWriter::key(std::string_view name) {
  string(name);
  return end_key();
}

JsonWriter& JsonWriter::key(std::int64_t number) {
  if (integer_keys_ == IntegerKeys::quoted) return key(std::to_string(number));
  value(number);
  return end_key();
}

JsonWriter& JsonWriter::end_key() {
  out_.push_back(':');
  needs_comma_ = false;
  return *this;
}

void JsonWriter::raw(std::string_view json) {
  separate();
  out_.append(json);
}

void JsonWriter::string(std::string_view content) {
  separate();
  append_json_string(out_, content);
}

void JsonWriter::open(char bracket) {
  separate();
  out_.push_back(bracket);
  needs_comma_ = false;
}

void JsonWriter::close(char bracket) {
  out_.push_back(bracket);
  needs_comma_ = true;
}

void JsonWriter::separate() {
  if (std::exchange(needs_comma_, true)) out_.push_back(',');
}

}  // namespace ramjet::protocol
