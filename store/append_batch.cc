#include "store/append_batch.h"

namespace ramjet::store {

bool has_zeroed_sector(std::string_view properties) {
  constexpr std::size_t sector_bytes = 512;
  if (properties.size() < sector_bytes) return false;
  std::size_t zeros = 0;
  for (const char byte : properties) {
    zeros = byte == 0 ? zeros + 1 : 0;
    if (zeros == sector_bytes) return true;
  }
  return false;
}

void AppendBatch::begin_run(QueueId queue, std::optional<TopicId> drops) {
  RAMJET_ASSERT(queue.index >= 0 && queue.index < max_queues_per_topic);
  runs_.push_back({.queue = queue,
                   .first_record = static_cast<std::uint32_t>(records_.size()),
                   .first_byte = bytes_.size(),
                   .drops = drops});
}

void AppendBatch::add(const protocol::NewRecord& record, std::int64_t tag_code) {
  Run& run = runs_.back();
  RAMJET_ASSERT(record.queue_id == run.queue.index);
  const std::size_t size = protocol::record_size(record);
  protocol::encode_record(bytes_.extend(size), record);
  records_.push_back({static_cast<std::int32_t>(size), tag_code});
  if (record.prepared_transaction_offset != 0) {
    RAMJET_ASSERT(run.records == 0);
    run.settles = record.prepared_transaction_offset;
    run.decision = decision_of(record.topic, record.sys_flag);
  }
  run.records += 1;
  run.bytes += size;
}

void AppendBatch::clear() {
  bytes_.clear();
  runs_.clear();
  records_.clear();
}

void AppendBatch::fail(Run& run, const Error& cause) {
  run.outcome = Outcome::failed;
  failure_ = cause;
}

}  // namespace ramjet::store
