#include "store/filler.h"

#include "runtime/assert.h"
#include "runtime/units.h"
#include "store/framing.h"

namespace ramjet::store {
namespace {

constexpr std::string_view filler_topic = "-";

}  // namespace

std::string encode_filler(LogOffset offset, std::size_t size, std::int64_t store_time_ms) {
  RAMJET_ASSERT(size >= min_record_bytes && size <= 1_MiB);
  const std::string zeros(size - min_record_bytes, '\0');
  std::string bytes(size, '\0');
  protocol::encode_record(
      bytes.data(),
      {.topic = filler_topic, .sys_flag = protocol::sys_flag::transaction_rollback, .body = zeros});
  protocol::stamp(bytes.data(), 0, offset, store_time_ms);
  return bytes;
}

bool is_filler(const protocol::RecordView& record) {
  return record.topic == filler_topic && (record.sys_flag & protocol::sys_flag::transaction_mask) ==
                                             protocol::sys_flag::transaction_rollback;
}

}  // namespace ramjet::store
