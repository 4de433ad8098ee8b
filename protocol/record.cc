#include "protocol/record.h"

#include <isa-l/crc.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>
#include <limits>

#include "protocol/byte_reader.h"
#include "runtime/assert.h"

namespace ramjet::protocol {
namespace {

constexpr std::size_t queue_offset_position = 20;
constexpr std::size_t sys_flag_position = 36;
constexpr std::size_t born_host_position = 48;

std::size_t address_bytes(std::int32_t flags, std::int32_t v6_bit) {
  return (flags & v6_bit) != 0 ? 16 : 4;
}

std::size_t store_time_position(const char* record) {
  const auto flags = load_big_endian<std::int32_t>(record + sys_flag_position);
  return born_host_position + address_bytes(flags, sys_flag::born_host_v6) + sizeof(Host::port);
}

bool needs_v2(const NewRecord& record) { return record.topic.size() > max_v1_topic_bytes; }

char* store_host(char* next, Host host) {
  return store_big_endian(store_big_endian(next, host.address), host.port);
}

template <typename Length>
char* store_length(char* next, std::size_t length) {
  RAMJET_ASSERT(length <= std::size_t{std::numeric_limits<Length>::max()});
  return store_big_endian(next, static_cast<Length>(length));
}

char* store_bytes(char* next, std::string_view bytes) {
  return std::copy(bytes.begin(), bytes.end(), next);
}

HostView read_host(ByteReader& reader, std::int32_t flags, std::int32_t v6_bit) {
  return {reader.bytes(address_bytes(flags, v6_bit)), reader.number<std::int32_t>()};
}

char* store_hex(char* next, std::uint64_t value) {
  static constexpr auto digit_pairs = [] {
    std::array<std::array<char, 2>, 256> pairs{};
    constexpr std::string_view digits = "0123456789ABCDEF";
    for (std::size_t byte = 0; byte < 256; ++byte)
      pairs[byte] = {digits[byte / 16], digits[byte % 16]};
    return pairs;
  }();
  for (int shift = 56; shift >= 0; shift -= 8, next += 2) {
    std::memcpy(next, digit_pairs[value >> shift & 0xFFU].data(), 2);
  }
  return next;
}

}  // namespace

std::size_t properties_size(const NewRecord& record) {
  std::size_t size = 0;
  for (const std::string_view piece : record.properties) size += piece.size();
  return size;
}

std::size_t record_size(const NewRecord& record) {
  return record_fixed_bytes + (needs_v2(record) ? 1 : 0) + record.body.size() +
         record.topic.size() + properties_size(record);
}

char* encode_record(char* destination, const NewRecord& record) {
  constexpr std::int64_t unstamped = 0;
  constexpr std::int32_t v6_bits = sys_flag::born_host_v6 | sys_flag::store_host_v6;

  char* next = store_length<std::int32_t>(destination, record_size(record));
  next = store_big_endian(next, needs_v2(record) ? record_magic_v2 : record_magic_v1);
  next = store_big_endian(next, masked_crc(record.body));
  next = store_big_endian(next, record.queue_id);
  next = store_big_endian(next, record.flag);
  next = store_big_endian(next, unstamped);  // Queue offset.
  next = store_big_endian(next, unstamped);  // Log offset.
  next = store_big_endian(next, record.sys_flag & ~v6_bits);
  next = store_big_endian(next, record.born_time_ms);
  next = store_host(next, record.born_host);
  next = store_big_endian(next, unstamped);  // Store time.
  next = store_host(next, record.store_host);
  next = store_big_endian(next, record.reconsume_times);
  next = store_big_endian(next, record.prepared_transaction_offset);
  next = store_length<std::int32_t>(next, record.body.size());
  next = store_bytes(next, record.body);
  next = needs_v2(record) ? store_length<std::int16_t>(next, record.topic.size())
                          : store_length<std::int8_t>(next, record.topic.size());
  next = store_bytes(next, record.topic);
  next = store_length<std::int16_t>(next, properties_size(record));
  for (const std::string_view piece : record.properties) next = store_bytes(next, piece);
  return next;
}

void stamp(char* record, std::int64_t queue_offset, std::int64_t log_offset,
           std::int64_t store_time_ms) {
  store_big_endian(store_big_endian(record + queue_offset_position, queue_offset), log_offset);
  store_big_endian(record + store_time_position(record), store_time_ms);
}

std::int64_t store_time_of(const char* record_head) {
  return load_big_endian<std::int64_t>(record_head + store_time_position(record_head));
}

bool RecordView::crc_matches() const { return masked_crc(body) == body_crc; }

Result<RecordView> parse_record(std::string_view bytes) {
  ByteReader prefix(bytes);
  const std::size_t size = prefix.number<std::uint32_t>();
  const auto magic = prefix.number<std::uint32_t>();
  if (prefix.overran()) {
    return fail(std::errc::bad_message, "{} bytes are too few for a record", bytes.size());
  }
  if (magic != record_magic_v1 && magic != record_magic_v2) {
    return fail(std::errc::bad_message, "{:#010x} is not a record's magic number", magic);
  }
  if (size > bytes.size()) {
    return fail(std::errc::bad_message, "a record of {} bytes is cut off after {}", size,
                bytes.size());
  }

  RecordView record{.bytes = bytes.substr(0, size)};
  ByteReader reader(record.bytes);
  reader.bytes(sizeof(std::uint32_t) + sizeof magic);
  record.body_crc = reader.number<std::uint32_t>();
  record.queue_id = reader.number<std::int32_t>();
  record.flag = reader.number<std::int32_t>();
  record.queue_offset = reader.number<std::int64_t>();
  record.log_offset = reader.number<std::int64_t>();
  record.sys_flag = reader.number<std::int32_t>();
  record.born_time_ms = reader.number<std::int64_t>();
  record.born_host = read_host(reader, record.sys_flag, sys_flag::born_host_v6);
  record.store_time_ms = reader.number<std::int64_t>();
  record.store_host = read_host(reader, record.sys_flag, sys_flag::store_host_v6);
  record.reconsume_times = reader.number<std::int32_t>();
  record.prepared_transaction_offset = reader.number<std::int64_t>();
  record.body = reader.sized_bytes<std::int32_t>();
  record.topic = magic == record_magic_v2 ? reader.sized_bytes<std::int16_t>()
                                          : reader.sized_bytes<std::int8_t>();
  record.properties = reader.sized_bytes<std::int16_t>();
  if (reader.overran() || !reader.rest().empty()) {
    return fail(std::errc::bad_message, "a record's fields do not add up to its size of {} bytes",
                size);
  }
  return record;
}

std::uint32_t masked_crc(std::string_view bytes) {
  return crc32_gzip_refl(0, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size()) &
         0x7FFFFFFFU;
}

char* write_offset_message_id(char* destination, Host store_host, std::int64_t log_offset) {
  const std::uint64_t host =
      std::uint64_t{store_host.address} << 32U | static_cast<std::uint32_t>(store_host.port);
  return store_hex(store_hex(destination, host), static_cast<std::uint64_t>(log_offset));
}

std::string offset_message_id(Host store_host, std::int64_t log_offset) {
  std::string id(offset_message_id_bytes, '0');
  write_offset_message_id(id.data(), store_host, log_offset);
  return id;
}

std::optional<std::int64_t> log_offset_in(std::string_view offset_message_id) {
  constexpr std::size_t ipv6_id_bytes = 56;
  constexpr std::size_t offset_digits = 16;
  if (offset_message_id.size() != offset_message_id_bytes &&
      offset_message_id.size() != ipv6_id_bytes)
    return std::nullopt;
  const char* const end = offset_message_id.end();
  std::int64_t offset = 0;
  const auto [stop, error] = std::from_chars(end - offset_digits, end, offset, 16);
  if (error != std::errc{} || stop != end) return std::nullopt;
  return offset;
}

}  // namespace ramjet::protocol
