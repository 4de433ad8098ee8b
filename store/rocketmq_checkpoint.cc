#include "store/rocketmq_checkpoint.h"

#include <algorithm>

#include "protocol/byte_reader.h"
#include "runtime/big_endian.h"

namespace ramjet::store {

std::string encode_rocketmq_checkpoint(LogOffset log_end, std::int64_t last_store_time_ms) {
  constexpr std::size_t file_bytes = 4096;
  const std::int64_t fields[] = {
      last_store_time_ms,                   // The log,
      last_store_time_ms,                   // the queues
      last_store_time_ms,                   // and the key index.
      0,                                    // How far a slave's master has synced.
      log_end,                              // The confirmed end.
      std::max<LogOffset>(log_end - 1, 0),  // Recovery starts with this offset's segment.
  };
  std::string bytes(file_bytes, '\0');
  char* next = bytes.data();
  for (const std::int64_t field : fields) next = store_big_endian(next, field);
  return bytes;
}

std::int64_t synced_time_in(std::string_view rocketmq_checkpoint) {
  return protocol::ByteReader(rocketmq_checkpoint).number<std::int64_t>();
}

}  // namespace ramjet::store
