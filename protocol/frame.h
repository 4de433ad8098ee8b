#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "protocol/codes.h"
#include "runtime/result.h"
#include "runtime/units.h"

namespace ramjet::protocol {

/// A frame starts with its length, its header's encoding and its header's length.
inline constexpr std::size_t frame_prefix_bytes = 8;

/// The largest frame, prefix included. RocketMQ's peers have the same limit.
inline constexpr std::size_t max_frame_bytes = 16_MiB;

/// The most fields in one header. RocketMQ's largest request has about 25.
inline constexpr std::size_t max_header_fields = 64;

enum class Encoding : std::uint8_t { json = 0, binary = 1 };

/// One of a header's "extFields". A bare JSON number or boolean keeps its text.
struct Field {
  std::string_view key;
  std::string_view value;
};

/// Owns nothing.
struct Header {
  static constexpr std::int32_t response_flag = 1;
  static constexpr std::int32_t one_way_flag = 2;

  std::int32_t code = 0;
  Language language = Language::java;
  std::int32_t version = our_version;
  std::int32_t opaque = 0;
  std::int32_t flag = 0;
  Encoding encoding = Encoding::json;
  std::string_view remark;
  std::span<const Field> fields;

  bool is_response() const { return (flag & response_flag) != 0; }
  bool is_one_way() const { return (flag & one_way_flag) != 0; }
  RequestCode request_code() const { return static_cast<RequestCode>(code); }
  ResponseCode response_code() const { return static_cast<ResponseCode>(code); }

  /// The value of the last field with this key; empty if there is none.
  std::string_view find(std::string_view key) const {
    for (auto field = fields.rbegin(); field != fields.rend(); ++field) {
      if (field->key == key) return field->value;
    }
    return {};
  }
};

struct Frame {
  Header header;
  std::string_view body;
  /// On the wire, prefix included.
  std::size_t size = 0;
};

/// The whole size of the frame that `received` starts, or 0 while there are fewer than
/// frame_prefix_bytes. Fails as soon as the bytes at hand cannot start a frame.
Result<std::size_t> frame_size(std::string_view received);

/// Parses frames without copying or allocating.
class FrameParser {
 public:
  /// Overwrites the header in `whole_frame`, to unescape it. The result points into `whole_frame`
  /// and this parser, and lasts until the next call. After a failure the stream is not to be
  /// trusted.
  Result<Frame> parse(std::span<char> whole_frame);

 private:
  std::array<Field, max_header_fields> fields_;
};

}  // namespace ramjet::protocol
