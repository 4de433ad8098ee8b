#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "protocol/frame.h"
#include "runtime/buffer.h"

namespace ramjet::test {

inline std::string frame_of(std::string_view header, std::string_view body = {},
                            protocol::Encoding encoding = protocol::Encoding::json) {
  Buffer out;
  out.append_big_endian(static_cast<std::uint32_t>(4 + header.size() + body.size()));
  out.append_big_endian(static_cast<std::uint32_t>(std::size_t(encoding) << 24U | header.size()));
  out.append(header);
  out.append(body);
  return std::string(out.view());
}

/// Parses a frame in a block of its exact size, so that the sanitizer sees any overrun.
struct Received {
  explicit Received(std::string_view whole_frame)
      : bytes(whole_frame.begin(), whole_frame.end()), frame(parser.parse(bytes)) {}
  Received(const Received&) = delete;
  Received& operator=(const Received&) = delete;

  std::vector<char> bytes;
  protocol::FrameParser parser;
  Result<protocol::Frame> frame;
};

}  // namespace ramjet::test
