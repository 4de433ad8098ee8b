#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "runtime/result.h"

// A message as the CommitLog holds it, which is also how consumers receive it.

namespace ramjet::protocol {

inline constexpr std::uint32_t record_magic_v1 = 0xDAA320A7;
/// Has a 16-bit topic length. Only for topics that need it: just Java 5.x can read it.
inline constexpr std::uint32_t record_magic_v2 = 0xDAA320AB;

/// A finished segment ends with a blank: the number of bytes left, itself included, then this.
inline constexpr std::uint32_t blank_magic = 0xCBD43194;
inline constexpr std::size_t blank_bytes = 8;

/// The size of a V1 record with IPv4 hosts, less its body, topic and properties.
inline constexpr std::size_t record_fixed_bytes = 91;
inline constexpr std::size_t max_v1_topic_bytes = 127;
inline constexpr std::size_t max_properties_bytes = 32767;

/// The bits of a message's sys_flag.
namespace sys_flag {
inline constexpr std::int32_t compressed = 0x1;
inline constexpr std::int32_t transaction_mask = 0xC;
inline constexpr std::int32_t transaction_prepared = 0x4;
inline constexpr std::int32_t transaction_commit = 0x8;
inline constexpr std::int32_t transaction_rollback = 0xC;
inline constexpr std::int32_t born_host_v6 = 0x10;
inline constexpr std::int32_t store_host_v6 = 0x20;
inline constexpr std::int32_t needs_unwrap = 0x40;
inline constexpr std::int32_t inner_batch = 0x80;
}  // namespace sys_flag

/// Ramjet writes only IPv4 hosts, because the C++ client can read no others.
struct Host {
  /// 127.0.0.1 is 0x7F000001.
  std::uint32_t address = 0;
  std::int32_t port = 0;

  bool operator==(const Host&) const = default;
};

/// A record that has no place in the log yet. Owns nothing.
struct NewRecord {
  std::string_view topic;
  std::int32_t queue_id = 0;
  std::int32_t flag = 0;
  /// The IPv6 bits are ignored.
  std::int32_t sys_flag = 0;
  std::int64_t born_time_ms = 0;
  Host born_host;
  Host store_host;
  std::int32_t reconsume_times = 0;
  std::int64_t prepared_transaction_offset = 0;
  std::string_view body;
  /// Written end to end. The caller keeps their sum within max_properties_bytes.
  std::span<const std::string_view> properties;
};

std::size_t properties_size(const NewRecord& record);
std::size_t record_size(const NewRecord& record);

/// Writes record_size() bytes, with zeros where stamp() will write. Yields the position after them.
char* encode_record(char* destination, const NewRecord& record);

/// Gives a well-formed record its place in the log.
void stamp(char* record, std::int64_t queue_offset, std::int64_t log_offset,
           std::int64_t store_time_ms);

/// Every record is longer than this, and has its store time within it.
inline constexpr std::size_t record_head_bytes = 76;

std::int64_t store_time_of(const char* record_head);

struct HostView {
  /// 4 or 16 bytes, in network order.
  std::string_view address;
  std::int32_t port = 0;
};

/// Points into the bytes that it was parsed from.
struct RecordView {
  /// The whole record.
  std::string_view bytes;
  std::uint32_t body_crc = 0;
  std::int32_t queue_id = 0;
  std::int32_t flag = 0;
  std::int64_t queue_offset = 0;
  std::int64_t log_offset = 0;
  std::int32_t sys_flag = 0;
  std::int64_t born_time_ms = 0;
  HostView born_host;
  std::int64_t store_time_ms = 0;
  HostView store_host;
  std::int32_t reconsume_times = 0;
  std::int64_t prepared_transaction_offset = 0;
  std::string_view body;
  std::string_view topic;
  std::string_view properties;

  bool crc_matches() const;
};

/// Parses the record at the start of `bytes`; more may follow it. Fails with bad_message unless
/// its fields add up to exactly its size. Does not check the CRC.
Result<RecordView> parse_record(std::string_view bytes);

/// RocketMQ's checksum: zlib's CRC-32 without its top bit.
std::uint32_t masked_crc(std::string_view bytes);

inline constexpr std::size_t offset_message_id_bytes = 32;

/// Writes the id by which tools find a record, and yields the position after it.
char* write_offset_message_id(char* destination, Host store_host, std::int64_t log_offset);
std::string offset_message_id(Host store_host, std::int64_t log_offset);

/// Takes an id with an IPv6 host too.
std::optional<std::int64_t> log_offset_in(std::string_view offset_message_id);

}  // namespace ramjet::protocol
