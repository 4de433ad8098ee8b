#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>

#include "protocol/fields.h"
#include "protocol/frame.h"
#include "protocol/frame_writer.h"

// Turns frames into the typed messages of fields.h, and back. Every encode function appends to
// `out`, and none allocates once `out` has grown.

namespace ramjet::protocol {

/// What a response must repeat from its request.
struct ReplyTo {
  std::int32_t opaque = 0;
  Encoding encoding = Encoding::json;
};

namespace detail {

/// Fills members from a header's fields, and keeps the first failure.
class FieldDecoder {
 public:
  explicit FieldDecoder(const Header& header);

  template <typename Value>
  void visit(const FieldRule& rule, Value& member) {
    const std::string_view text =
        by_letter_ && !rule.letter.empty() ? find_by_letter(rule) : find_by_name(rule);
    if (!text.empty()) return convert(rule, text, member);
    if (rule.is_required) note_missing(rule);
  }

  std::optional<Error> error;

 private:
  std::string_view find_by_letter(const FieldRule& rule) const {
    const std::size_t position = letter_positions_[rule.letter[0] - 'a'];
    return position != 0 ? header_.fields[position - 1].value : std::string_view();
  }
  std::string_view find_by_name(const FieldRule& rule) const;
  void note_missing(const FieldRule& rule);

  void convert(const FieldRule& rule, std::string_view text, std::int32_t& member);
  void convert(const FieldRule& rule, std::string_view text, std::int64_t& member);
  static void convert(const FieldRule& rule, std::string_view text, bool& member);
  static void convert(const FieldRule&, std::string_view text, std::string& member) {
    member = text;
  }
  static void convert(const FieldRule&, std::string_view text, std::string_view& member) {
    member = text;
  }
  template <typename Value>
  void convert(const FieldRule& rule, std::string_view text, std::optional<Value>& member) {
    convert(rule, text, member.emplace());
  }

  const Header& header_;
  bool by_letter_;
  /// From 'a' to 'z': one more than the index of the last field with that key, or 0.
  std::array<std::uint8_t, 26> letter_positions_{};
};

/// Writes a frame's head, with members as its fields.
class FieldEncoder {
 public:
  FieldEncoder(Buffer& out, const Header& header);

  void visit(const FieldRule& rule, std::string_view member);
  void visit(const FieldRule& rule, std::int64_t member);
  void visit(const FieldRule& rule, std::int32_t member) { visit(rule, std::int64_t{member}); }
  void visit(const FieldRule& rule, bool member);
  template <typename Value>
  void visit(const FieldRule& rule, const std::optional<Value>& member) {
    if (member) visit(rule, *member);
  }

  void finish(std::size_t body_bytes) { writer_.finish(body_bytes); }

 private:
  FrameWriter writer_;
  bool by_letter_;
};

template <typename Visitor, typename Message>
void visit_fields(Visitor& visitor, Message& message) {
  if constexpr (requires { Message::fields(); }) {
    static constexpr auto table = Message::fields();
    std::apply(
        [&](const auto&... field) { (visitor.visit(field.rule, message.*field.member), ...); },
        table);
  }
}

template <typename Message>
std::string_view body_of(const Message& message) {
  if constexpr (requires { message.body; }) return message.body;
  return {};
}

template <typename Message>
void encode_head(Buffer& out, const Header& header, const Message& message,
                 std::size_t body_bytes) {
  FieldEncoder encoder(out, header);
  visit_fields(encoder, message);
  encoder.finish(body_bytes);
}

void encode_oversize_error(Buffer& out, ReplyTo reply_to, std::size_t body_bytes);

}  // namespace detail

/// Fails with invalid_parameter, naming the field, if one is missing or unparsable. Members that
/// are views point where the frame's views do.
template <typename Message>
Result<Message> decode(const Frame& frame) {
  Message message;
  detail::FieldDecoder decoder(frame.header);
  detail::visit_fields(decoder, message);
  if (decoder.error) return Failure(std::move(*decoder.error));
  if constexpr (requires { message.body; }) message.body = frame.body;
  return message;
}

/// `code` is for a struct that serves several. The caller keeps the body within max_body_bytes.
template <typename Request>
void encode_request(Buffer& out, Encoding encoding, std::int32_t opaque, bool one_way,
                    const Request& request, RequestCode code = Request::code) {
  const std::string_view body = detail::body_of(request);
  const Header header{.code = static_cast<std::int32_t>(code),
                      .opaque = opaque,
                      .flag = one_way ? Header::one_way_flag : 0,
                      .encoding = encoding};
  detail::encode_head(out, header, request, body.size());
  out.append(body);
}

/// Writes all of a response but its body, which the caller sends next and keeps within
/// max_body_bytes. Ignores `response.body`.
template <typename Response>
void encode_response_head(Buffer& out, ReplyTo reply_to, ResponseCode code, std::string_view remark,
                          const Response& response, std::size_t body_bytes) {
  const Header header{.code = static_cast<std::int32_t>(code),
                      .opaque = reply_to.opaque,
                      .flag = Header::response_flag,
                      .encoding = reply_to.encoding,
                      .remark = remark};
  detail::encode_head(out, header, response, body_bytes);
}

/// A body over max_body_bytes would cost the peer its connection, so it gets an error instead.
template <typename Response>
void encode_response(Buffer& out, ReplyTo reply_to, ResponseCode code, std::string_view remark,
                     const Response& response) {
  const std::string_view body = detail::body_of(response);
  if (body.size() > max_body_bytes)
    return detail::encode_oversize_error(out, reply_to, body.size());
  encode_response_head(out, reply_to, code, remark, response, body.size());
  out.append(body);
}

void encode_error(Buffer& out, ReplyTo reply_to, ResponseCode code, std::string_view remark);
void encode_error(Buffer& out, ReplyTo reply_to, const Error& error);

}  // namespace ramjet::protocol
