#include "store/append_batch.h"

#include <array>
#include <numeric>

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
  log_order_.push_back(static_cast<std::uint32_t>(runs_.size()));
  runs_.push_back({.queue = queue,
                   .first_record = static_cast<std::uint32_t>(records_.size()),
                   .first_key = static_cast<std::uint32_t>(keys_.size()),
                   .first_byte = bytes_.size(),
                   .drops = drops});
}

void AppendBatch::add(const protocol::NewRecord& record, std::int64_t tag_code) {
  add_keys(record, index::KeyProperties::in(encode(record, tag_code)));
}

void AppendBatch::add(const protocol::NewRecord& record, std::int64_t tag_code,
                      const index::KeyProperties& keys) {
  encode(record, tag_code);
  add_keys(record, keys);
}

std::string_view AppendBatch::encode(const protocol::NewRecord& record, std::int64_t tag_code) {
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
  return bytes_.view().substr(bytes_.size() - protocol::properties_size(record));
}

void AppendBatch::add_keys(const protocol::NewRecord& last, const index::KeyProperties& keys) {
  Run& run = runs_.back();
  const LogOffset position = static_cast<LogOffset>(run.bytes) - records_.back().size;
  index::add_keys_of(last, keys, {.log_offset = position}, keys_);
  run.keys = static_cast<std::uint32_t>(keys_.size()) - run.first_key;
}

/// A counting sort. Among more queues than it has bins, few runs of a batch share one anyway.
void AppendBatch::gather_queues() {
  constexpr std::uint32_t bins = 64;
  const auto bin_of = [](const Run& run) {
    return (static_cast<std::uint32_t>(run.queue.topic) * 17 + run.queue.index) % bins;
  };
  std::array<std::uint32_t, bins> places{};
  for (const Run& run : runs_) ++places[bin_of(run)];
  std::exclusive_scan(places.begin(), places.end(), places.begin(), 0U);
  for (std::uint32_t index = 0; index < runs_.size(); ++index) {
    log_order_[places[bin_of(runs_[index])]++] = index;
  }
}

void AppendBatch::clear() {
  keys_.clear();
  bytes_.clear();
  runs_.clear();
  log_order_.clear();
  records_.clear();
}

void AppendBatch::fail(Run& run, const Error& cause) {
  run.outcome = Outcome::failed;
  failure_ = cause;
}

}  // namespace ramjet::store
