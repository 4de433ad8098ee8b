#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string_view>

#include "broker/replication/elected/machine/messages.h"
#include "protocol/byte_reader.h"
#include "runtime/buffer.h"
#include "runtime/result.h"

// A link's bytes. Each side begins with the preamble, and goes on with frames: a u32 length, then a
// u8 code and that message's fields in their order. Integers are big-endian, and text follows its
// i16 length.

namespace ramjet::election {

/// Negative as an i64, unlike the offset that a RocketMQ slave begins with. The last byte is the
/// version.
inline constexpr std::string_view preamble = "\x80RAMJET\x01";

/// The frame of a Data lacks its bytes, and has room for `following_bytes` in their place.
void encode(Buffer& out, const Message& message, std::size_t following_bytes = 0);

/// Cuts a stream that is not to be trusted into messages.
class FrameReader {
 public:
  /// It takes that much memory, and refuses frames of more than half as much.
  explicit FrameReader(std::size_t capacity) { buffer_.reserve(capacity); }

  /// Where the next bytes go. Earlier messages' bytes are no longer valid.
  std::span<char> space();
  void add(std::size_t bytes) { buffer_.extend(bytes); }

  /// Yields nothing until a frame is whole. A failure is final.
  Result<std::optional<Message>> next();

 private:
  Buffer buffer_;
  std::size_t consumed_ = 0;
  bool has_preamble_ = false;
};

// Fields that the dossier's file has too.

void put(Buffer& out, std::string_view text);
void put(Buffer& out, const Address& address);
void put(Buffer& out, const History& history);
Address take_address(protocol::ByteReader& in);
/// Yields nothing if it is out of order.
std::optional<History> take_history(protocol::ByteReader& in);

}  // namespace ramjet::election
