#include "protocol/frame_writer.h"

#include <algorithm>
#include <charconv>

#include "protocol/text.h"

namespace ramjet::protocol {
namespace {

constexpr std::size_t max_decimal_bytes = 20;

char* write_text(char* next, std::string_view text) {
  return std::copy_n(text.data(), text.size(), next);
}

char* write_decimal(char* next, std::int64_t value) {
  return std::to_chars(next, next + max_decimal_bytes, value).ptr;
}

}  // namespace

FrameWriter::FrameWriter(Buffer& out, const Header& header)
    : out_(out), encoding_(header.encoding), frame_start_(out.size()) {
  out_.extend(frame_prefix_bytes);
  const std::string_view remark = header.remark.substr(0, max_remark_bytes);
  if (encoding_ == Encoding::json) {
    begin_json(header, remark);
  } else {
    begin_binary(header, remark);
  }
  fields_start_ = out_.size();
}

void FrameWriter::begin_json(const Header& header, std::string_view remark) {
  constexpr std::size_t ample_bytes = 192;
  char* next = out_.extend(ample_bytes);
  next = write_decimal(write_text(next, R"({"code":)"), header.code);
  next = write_decimal(write_text(next, R"(,"flag":)"), header.flag);
  next = write_text(write_text(next, R"(,"language":")"), name_of(header.language));
  next = write_decimal(write_text(next, R"(","opaque":)"), header.opaque);
  next = write_decimal(write_text(next, R"(,"version":)"), header.version);
  out_.truncate(next - out_.data());
  if (!remark.empty()) {
    out_.append(R"(,"remark":)");
    append_json_string(out_, remark);
  }
  out_.append(R"(,"extFields":{)");
}

void FrameWriter::begin_binary(const Header& header, std::string_view remark) {
  out_.append_big_endian(static_cast<std::int16_t>(header.code));
  out_.append_big_endian(static_cast<std::uint8_t>(header.language));
  out_.append_big_endian(static_cast<std::int16_t>(header.version));
  out_.append_big_endian(header.opaque);
  out_.append_big_endian(header.flag);
  out_.append_sized<std::int32_t>(remark);
  out_.extend(sizeof(std::int32_t));  // The fields' length, once it is known.
}

char* FrameWriter::add_json_key(std::string_view key, std::size_t value_bytes) {
  const bool needs_comma = out_.size() != fields_start_;
  char* next = out_.extend(needs_comma + key.size() + 3 + value_bytes);
  if (needs_comma) *next++ = ',';
  return write_text(write_text(write_text(next, "\""), key), "\":");
}

void FrameWriter::add_text(std::string_view key, std::string_view value) {
  if (encoding_ != Encoding::json || needs_no_escape(value)) return add_word(key, value);
  add_json_key(key, 0);
  append_json_string(out_, value);
}

void FrameWriter::add_word(std::string_view key, std::string_view word) {
  if (encoding_ == Encoding::json) {
    write_text(write_text(write_text(add_json_key(key, word.size() + 2), "\""), word), "\"");
  } else {
    out_.append_sized<std::int16_t>(key);
    out_.append_sized<std::int32_t>(word);
  }
}

void FrameWriter::add_integer(std::string_view key, std::int64_t value) {
  char digits[max_decimal_bytes];
  add_word(key, {digits, write_decimal(digits, value)});
}

void FrameWriter::add_boolean(std::string_view key, bool value) {
  add_word(key, value ? "true" : "false");
}

void FrameWriter::finish(std::size_t body_bytes) {
  if (encoding_ == Encoding::json) {
    out_.append("}}");
  } else {
    store_big_endian(out_.data() + fields_start_ - sizeof(std::int32_t),
                     static_cast<std::uint32_t>(out_.size() - fields_start_));
  }
  const std::size_t header_bytes = out_.size() - frame_start_ - frame_prefix_bytes;
  const auto length = static_cast<std::uint32_t>(sizeof(std::uint32_t) + header_bytes + body_bytes);
  store_big_endian(
      store_big_endian(out_.data() + frame_start_, length),
      static_cast<std::uint32_t>(encoding_) << 24U | static_cast<std::uint32_t>(header_bytes));
}

}  // namespace ramjet::protocol
