#include "protocol/frame.h"

#include "protocol/byte_reader.h"
#include "protocol/json_header.h"

namespace ramjet::protocol {
namespace {

constexpr char tls_handshake = 0x16;
constexpr std::size_t length_bytes = 4;

std::size_t header_size(const char* frame) {
  return load_big_endian<std::uint32_t>(frame + length_bytes) & 0xFFFFFFU;
}

Result<Header> parse_binary_header(std::string_view bytes, std::span<Field> storage) {
  ByteReader reader(bytes);
  Header header{.code = reader.number<std::int16_t>(),
                .language = language_numbered(reader.number<std::uint8_t>()),
                .version = reader.number<std::int16_t>(),
                .opaque = reader.number<std::int32_t>(),
                .flag = reader.number<std::int32_t>(),
                .encoding = Encoding::binary,
                .remark = reader.sized_bytes<std::int32_t>()};

  ByteReader entries(reader.sized_bytes<std::int32_t>());
  std::size_t count = 0;
  while (!entries.rest().empty()) {
    if (count == storage.size()) {
      return fail(std::errc::bad_message, "the binary header has over {} fields", storage.size());
    }
    storage[count++] = {entries.sized_bytes<std::int16_t>(), entries.sized_bytes<std::int32_t>()};
  }
  if (reader.overran() || entries.overran()) {
    return fail(std::errc::bad_message, "a length in the binary header runs past its {} bytes",
                bytes.size());
  }
  header.fields = storage.first(count);
  return header;
}

}  // namespace

Result<std::size_t> frame_size(std::string_view received) {
  if (received.starts_with(tls_handshake)) {
    return fail(std::errc::bad_message, "the peer speaks TLS, but this connection is plain");
  }
  if (received.size() < length_bytes) return 0;
  const std::size_t size = length_bytes + load_big_endian<std::uint32_t>(received.data());
  if (size > max_frame_bytes) {
    return fail(std::errc::message_size, "a frame of {} bytes is over the limit of {}", size,
                max_frame_bytes);
  }
  if (size < frame_prefix_bytes) {
    return fail(std::errc::bad_message, "a frame of {} bytes has no room for a header", size);
  }

  if (received.size() < frame_prefix_bytes) return 0;
  const auto encoding = static_cast<std::uint8_t>(received[length_bytes]);
  if (encoding > static_cast<std::uint8_t>(Encoding::binary)) {
    return fail(std::errc::bad_message, "header encoding {} is neither JSON nor binary", encoding);
  }
  if (header_size(received.data()) > size - frame_prefix_bytes) {
    return fail(std::errc::bad_message, "a header of {} bytes does not fit its frame of {}",
                header_size(received.data()), size);
  }
  return size;
}

Result<Frame> FrameParser::parse(std::span<char> whole_frame) {
  const std::string_view bytes(whole_frame.data(), whole_frame.size());
  const auto size = frame_size(bytes);
  if (!size) return pass_on(size);
  if (*size == 0 || *size != bytes.size()) {
    return fail(std::errc::bad_message, "{} bytes are not one whole frame", bytes.size());
  }

  const auto text = whole_frame.subspan(frame_prefix_bytes, header_size(bytes.data()));
  const auto header = static_cast<Encoding>(bytes[length_bytes]) == Encoding::json
                          ? parse_json_header(text, fields_)
                          : parse_binary_header({text.data(), text.size()}, fields_);
  if (!header) return pass_on(header);
  return Frame{*header, bytes.substr(frame_prefix_bytes + text.size()), bytes.size()};
}

}  // namespace ramjet::protocol
