#include <algorithm>
#include <nlohmann/json.hpp>

#include "protocol/codec.h"
#include "protocol/messages/pull.h"
#include "protocol/messages/send.h"
#include "protocol/text.h"
#include "tests/fuzz/target.h"
#include "tests/support/frames.h"
#include "tests/support/samples.h"

namespace ramjet::fuzz {
namespace {

using namespace protocol;
using test::frame_of;
using test::Received;

/// With a replacement character for each malformed sequence, which is all that JSON can carry.
std::string as_utf8(std::string_view text) {
  std::string clean;
  for (char bytes[4]; !text.empty();) clean.append(bytes, write_utf8(bytes, take_utf8(text)));
  return clean;
}

/// What Ramjet writes of a header, it reads back the same.
void check_rewritten(const Header& header) {
  const bool is_json = header.encoding == Encoding::json;
  const auto carried = [&](std::string_view text) {
    return is_json ? as_utf8(text) : std::string(text);
  };
  // The writer escapes no key, since all of its keys are Ramjet's own.
  const auto key_of = [&](const Field& field) { return is_json ? "key" : field.key; };
  Buffer out;
  FrameWriter writer(out, header);
  for (const Field& field : header.fields) writer.add_text(key_of(field), field.value);
  writer.finish(0);
  if (is_json) RAMJET_ASSERT(nlohmann::json::accept(out.view().substr(frame_prefix_bytes)));

  const Received received(out.view());
  RAMJET_ASSERT(received.frame);
  const Header& again = received.frame->header;
  RAMJET_ASSERT(again.code == header.code && again.version == header.version);
  RAMJET_ASSERT(again.opaque == header.opaque && again.flag == header.flag);
  RAMJET_ASSERT(again.language == header.language);
  RAMJET_ASSERT(again.remark == carried(header.remark.substr(0, max_remark_bytes)));
  RAMJET_ASSERT(std::ranges::equal(again.fields, header.fields, [&](Field now, Field before) {
    return now.key == key_of(before) && now.value == carried(before.value);
  }));
}

void check_received(const Received& received) {
  if (!received.frame) return RAMJET_ASSERT(received.frame.error().code == std::errc::bad_message);
  const std::string_view bytes(received.bytes.data(), received.bytes.size());
  const Frame& frame = *received.frame;
  RAMJET_ASSERT(frame.size == bytes.size() && frame.body.end() == bytes.end());
  const std::string_view head = bytes.substr(0, bytes.size() - frame.body.size());
  RAMJET_ASSERT(lies_in(frame.header.remark, head));
  for (const Field& field : frame.header.fields) {
    RAMJET_ASSERT(lies_in(field.key, head) && lies_in(field.value, head));
  }
  check_rewritten(frame.header);
}

/// A typed request is refused as a client expects, or is the same after a trip through the codec.
template <typename Request>
void check_typed(const Frame& frame) {
  const auto request = decode<Request>(frame);
  if (!request) return RAMJET_ASSERT(request.error().code == ResponseCode::invalid_parameter);
  Buffer first;
  encode_request(first, Encoding::binary, 1, false, *request);
  const Received received(first.view());
  Buffer second;
  encode_request(second, Encoding::binary, 1, false,
                 decode<Request>(received.frame.value()).value());
  RAMJET_ASSERT(first.view() == second.view());
}

void check_stream(std::string_view stream) {
  while (true) {
    const auto size = frame_size(stream);
    // However the bytes arrive, no early verdict is taken back.
    for (std::size_t count = 0; count <= std::min(frame_prefix_bytes, stream.size()); ++count) {
      const auto early = frame_size(stream.substr(0, count));
      if (count == frame_prefix_bytes) RAMJET_ASSERT(early.value_or(0) == size.value_or(0));
      if (count < frame_prefix_bytes) RAMJET_ASSERT(early ? *early == 0 : !size);
    }
    if (!size || *size == 0) return;
    RAMJET_ASSERT(*size >= frame_prefix_bytes && *size <= max_frame_bytes);
    if (*size > stream.size()) return RAMJET_ASSERT(!Received(stream).frame);

    const Received received(stream.substr(0, *size));
    check_received(received);
    if (!received.frame) return;
    check_typed<SendRequest>(*received.frame);
    check_typed<PullRequest>(*received.frame);
    stream.remove_prefix(*size);
  }
}

/// Where a strict parser takes the text too, the two find the same strings in it.
void check_json(std::string_view text) {
  const Received received(frame_of(text));
  check_received(received);
  if (!received.frame) return;
  const auto strict = nlohmann::json::parse(text, nullptr, false);
  if (strict.is_discarded()) return;
  const Header& header = received.frame->header;
  if (const auto remark = strict.find("remark"); remark != strict.end() && remark->is_string()) {
    RAMJET_ASSERT(header.remark == remark->get<std::string>());
  }
  if (const auto code = strict.find("code"); code != strict.end() && code->is_number_integer()) {
    RAMJET_ASSERT(header.code == code->get<std::int64_t>());
  }
  const auto fields = strict.find("extFields");
  if (fields == strict.end() || !fields->is_object()) return;
  for (const auto& [key, value] : fields->items()) {
    if (value.is_string()) RAMJET_ASSERT(header.find(key) == value.get<std::string>());
  }
}

void check_binary(std::string_view header) {
  check_received(Received(frame_of(header, "", Encoding::binary)));
}

/// Frames with no body.
Seeds written_in(Encoding encoding) {
  const Received java(frame_of(test::java_send));
  Buffer out[3];
  encode_request(out[0], encoding, 1, false, decode<SendRequest>(*java.frame).value());
  encode_request(out[1], encoding, 2, true, PullRequest{.group = "g", .topic = "t"});
  encode_error(out[2], {3, encoding}, ResponseCode::system_error, "é\"中😀\n");
  return {std::string(out[0].view()), std::string(out[1].view()), std::string(out[2].view())};
}

Seeds headers_in(Encoding encoding) {
  Seeds seeds = written_in(encoding);
  for (std::string& seed : seeds) seed.erase(0, frame_prefix_bytes);
  return seeds;
}

Seeds json_seeds() {
  Seeds seeds = headers_in(Encoding::json);
  seeds.emplace_back(test::java_send);
  seeds.emplace_back(test::dialect_send);
  seeds.push_back(R"({"remark":"\"\\\/\b\f\n\r\t\u0000\u00e9\ud83d\uDE00\ud83d"})");
  return seeds;
}

Seeds stream_seeds() {
  Seeds seeds{frame_of(test::java_send, "hello"), frame_of(test::dialect_send)};
  for (const Encoding encoding : {Encoding::json, Encoding::binary}) {
    for (const std::string& frame : written_in(encoding)) seeds.push_back(frame);
  }
  seeds.push_back(seeds.back() + seeds.front());
  return seeds;
}

}  // namespace

const Target frames{"frames", check_stream, stream_seeds};
const Target json_header{"json_header", check_json, json_seeds};
const Target binary_header{"binary_header", check_binary,
                           [] { return headers_in(Encoding::binary); }};

}  // namespace ramjet::fuzz
