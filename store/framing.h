#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "protocol/byte_reader.h"
#include "protocol/record.h"
#include "runtime/big_endian.h"
#include "runtime/units.h"
#include "store/ids.h"

// How to find the way through the log's bytes, before a record is parsed or where it cannot be.

namespace ramjet::store {

/// A topic's name is never empty.
inline constexpr std::size_t min_record_bytes = protocol::record_fixed_bytes + 1;
/// No frame can carry a larger one, so a larger size is damage and is never reserved or read.
inline constexpr std::size_t max_record_bytes = 16_MiB;

/// No checksum covers a queue offset. This bounds how far one can rise in that much of the log.
constexpr std::int64_t most_records_in(std::int64_t bytes) {
  return bytes / std::int64_t{min_record_bytes};
}

/// What a record and a blank both start with. Neither field has been checked.
struct Prefix {
  std::uint32_t size = 0;
  std::uint32_t magic = 0;

  bool is_record() const {
    return magic == protocol::record_magic_v1 || magic == protocol::record_magic_v2;
  }
  bool is_blank() const { return magic == protocol::blank_magic; }
  bool is_zeros() const { return size == 0 && magic == 0; }
};

/// A field that `bytes` are too short for is 0.
inline Prefix prefix_of(std::string_view bytes) {
  protocol::ByteReader reader(bytes);
  return {reader.number<std::uint32_t>(), reader.number<std::uint32_t>()};
}

/// The blank that ends a segment with that many bytes left.
inline std::string encode_blank(std::int64_t size) {
  std::string bytes(size, '\0');
  store_big_endian(store_big_endian(bytes.data(), static_cast<std::int32_t>(size)),
                   protocol::blank_magic);
  return bytes;
}

/// A record's first bytes, up to its own log offset. They tell where one starts, or did.
inline constexpr std::size_t record_trace_bytes = 36;

inline bool has_record_magic(const char* trace) {
  return prefix_of({trace, record_trace_bytes}).is_record();
}

inline bool has_own_offset(const char* trace, LogOffset offset) {
  return load_big_endian<LogOffset>(trace + record_trace_bytes - sizeof offset) == offset;
}

}  // namespace ramjet::store
