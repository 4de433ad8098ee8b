#include "store/index/format.h"

#include <algorithm>
#include <ctime>

#include "runtime/clock.h"

namespace ramjet::store::index {

void append_header(Buffer& out, const Header& header) {
  out.append_big_endian(header.begin_time_ms);
  out.append_big_endian(header.end_time_ms);
  out.append_big_endian(header.begin_offset);
  out.append_big_endian(header.end_offset);
  out.append_big_endian(header.slots_used);
  out.append_big_endian(header.next_entry);
}

Header read_header(protocol::ByteReader& reader) {
  return {.begin_time_ms = reader.number<std::int64_t>(),
          .end_time_ms = reader.number<std::int64_t>(),
          .begin_offset = reader.number<LogOffset>(),
          .end_offset = reader.number<LogOffset>(),
          .slots_used = reader.number<std::uint32_t>(),
          .next_entry = reader.number<EntryNumber>()};
}

FileName name_after(FileName last) {
  const std::int64_t time_ms = wall_time_ms();
  const std::time_t seconds = time_ms / 1000;
  std::tm local{};
  localtime_r(&seconds, &local);
  FileName name = local.tm_year + 1900;
  for (const int part :
       {local.tm_mon + 1, local.tm_mday, local.tm_hour, local.tm_min, local.tm_sec}) {
    name = name * 100 + part;
  }
  return std::max(name * 1000 + time_ms % 1000, last + 1);
}

}  // namespace ramjet::store::index
