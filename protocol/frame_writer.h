#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "protocol/frame.h"
#include "runtime/buffer.h"

namespace ramjet::protocol {

/// A body of this size leaves room in a frame for any header that Ramjet writes.
inline constexpr std::size_t max_body_bytes = max_frame_bytes - 256_KiB;

/// A longer remark is cut.
inline constexpr std::size_t max_remark_bytes = 2_KiB;

/// Appends the head of one frame to a buffer: all but its body. Nothing else may touch the buffer
/// between construction and finish(). Typed messages use it through codec.h.
class FrameWriter {
 public:
  /// Writes all of `header` but its fields.
  FrameWriter(Buffer& out, const Header& header);

  /// Keys are Ramjet's own, and need no escaping.
  void add_text(std::string_view key, std::string_view value);
  void add_integer(std::string_view key, std::int64_t value);
  void add_boolean(std::string_view key, bool value);

  /// The caller sends the body next.
  void finish(std::size_t body_bytes);

 private:
  void begin_json(const Header& header, std::string_view remark);
  void begin_binary(const Header& header, std::string_view remark);
  /// Yields where that many bytes of its value go.
  char* add_json_key(std::string_view key, std::size_t value_bytes);
  /// The word needs no escaping.
  void add_word(std::string_view key, std::string_view word);

  Buffer& out_;
  Encoding encoding_;
  std::size_t frame_start_;
  std::size_t fields_start_;
};

}  // namespace ramjet::protocol
