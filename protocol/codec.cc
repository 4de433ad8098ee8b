#include "protocol/codec.h"

#include "protocol/text.h"

namespace ramjet::protocol {
namespace detail {
namespace {

bool abbreviates_keys(const Header& header) {
  return !header.is_response() && (header.request_code() == RequestCode::send_message_v2 ||
                                   header.request_code() == RequestCode::send_reply_message_v2 ||
                                   header.request_code() == RequestCode::send_batch_message);
}

std::string_view key_of(const FieldRule& rule, bool by_letter) {
  return by_letter && !rule.letter.empty() ? rule.letter : rule.name;
}

[[gnu::cold]] Error missing(const FieldRule& rule) {
  return {ResponseCode::invalid_parameter, fmt::format("the field {} is missing", rule.name)};
}

[[gnu::cold]] Error not_an_integer(const FieldRule& rule, std::string_view text, std::size_t bits) {
  return {ResponseCode::invalid_parameter,
          fmt::format("the field {} is {}, not a {}-bit integer", rule.name, excerpt(text), bits)};
}

template <typename Integer>
void convert_integer(const FieldRule& rule, std::string_view text, Integer& member,
                     std::optional<Error>& error) {
  if (const auto value = parse_integer<Integer>(text)) {
    member = *value;
  } else if (!error) {
    error = not_an_integer(rule, text, 8 * sizeof(Integer));
  }
}

}  // namespace

FieldDecoder::FieldDecoder(const Header& header)
    : header_(header), by_letter_(abbreviates_keys(header)) {
  if (!by_letter_) return;
  std::uint8_t position = 0;
  for (const Field& field : header.fields) {
    ++position;
    const bool is_letter = field.key.size() == 1 && field.key[0] >= 'a' && field.key[0] <= 'z';
    if (is_letter) letter_positions_[field.key[0] - 'a'] = position;
  }
}

std::string_view FieldDecoder::find_by_name(const FieldRule& rule) const {
  return header_.find(rule.name);
}

void FieldDecoder::note_missing(const FieldRule& rule) {
  if (!error) error = missing(rule);
}

void FieldDecoder::convert(const FieldRule& rule, std::string_view text, std::int32_t& member) {
  convert_integer(rule, text, member, error);
}

void FieldDecoder::convert(const FieldRule& rule, std::string_view text, std::int64_t& member) {
  convert_integer(rule, text, member, error);
}

void FieldDecoder::convert(const FieldRule&, std::string_view text, bool& member) {
  member = parse_boolean(text);
}

FieldEncoder::FieldEncoder(Buffer& out, const Header& header)
    : writer_(out, header), by_letter_(abbreviates_keys(header)) {}

void FieldEncoder::visit(const FieldRule& rule, std::string_view member) {
  if (!member.empty()) writer_.add_text(key_of(rule, by_letter_), member);
}

void FieldEncoder::visit(const FieldRule& rule, std::int64_t member) {
  writer_.add_integer(key_of(rule, by_letter_), member);
}

void FieldEncoder::visit(const FieldRule& rule, bool member) {
  writer_.add_boolean(key_of(rule, by_letter_), member);
}

void encode_oversize_error(Buffer& out, ReplyTo reply_to, std::size_t body_bytes) {
  encode_error(out, reply_to, ResponseCode::system_error,
               fmt::format("the answer has {} bytes, and a frame holds at most {}", body_bytes,
                           max_body_bytes));
}

}  // namespace detail

void encode_error(Buffer& out, ReplyTo reply_to, ResponseCode code, std::string_view remark) {
  encode_response_head(out, reply_to, code, remark, Empty{}, 0);
}

void encode_error(Buffer& out, ReplyTo reply_to, const Error& error) {
  encode_error(out, reply_to, response_code_of(error), error.message);
}

}  // namespace ramjet::protocol
