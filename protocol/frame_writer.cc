#include "protocol/frame_writer.h"

#include <fmt/format.h>

#include <algorithm>

#include "protocol/text.h"

namespace ramjet::protocol {
namespace {

void append_decimal(Buffer& out, std::int64_t value) {
  const fmt::format_int digits(value);
  out.append({digits.data(), digits.size()});
}

template <typename Length>
void append_sized(Buffer& out, std::string_view bytes) {
  out.append_big_endian(static_cast<Length>(bytes.size()));
  out.append(bytes);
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
  out_.append(R"({"code":)");
  append_decimal(out_, header.code);
  out_.append(R"(,"flag":)");
  append_decimal(out_, header.flag);
  out_.append(R"(,"language":")");
  out_.append(name_of(header.language));
  out_.append(R"(","opaque":)");
  append_decimal(out_, header.opaque);
  out_.append(R"(,"version":)");
  append_decimal(out_, header.version);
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
  append_sized<std::int32_t>(out_, remark);
  out_.extend(sizeof(std::int32_t));  // The fields' length, once it is known.
}

void FrameWriter::append_json_key(std::string_view key) {
  if (out_.size() != fields_start_) out_.push_back(',');
  char* next = out_.extend(key.size() + 3);
  *next++ = '"';
  next = std::copy(key.begin(), key.end(), next);
  *next++ = '"';
  *next = ':';
}

void FrameWriter::add_text(std::string_view key, std::string_view value) {
  if (encoding_ == Encoding::json) {
    append_json_key(key);
    append_json_string(out_, value);
  } else {
    append_sized<std::int16_t>(out_, key);
    append_sized<std::int32_t>(out_, value);
  }
}

void FrameWriter::add_integer(std::string_view key, std::int64_t value) {
  const fmt::format_int digits(value);
  add_text(key, {digits.data(), digits.size()});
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
