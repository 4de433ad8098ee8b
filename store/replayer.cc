#include "store/replayer.h"

#include "runtime/log.h"
#include "store/framing.h"
#include "store/queueing.h"

namespace ramjet::store {
namespace {

/// A repair that cut more than this from one queue would take too much memory to follow.
constexpr QueueOffset longest_gap = 10'000'000;

/// Unlike entry_of(), it leaves a delay level's due time to the sequencer.
QueueEntry entry_for(const protocol::RecordView& record) {
  return {record.log_offset, static_cast<std::int32_t>(record.bytes.size()),
          tag_code_of(record.topic, record.properties)};
}

}  // namespace

Replayer::Fit Replayer::place_own(const protocol::RecordView& record) {
  const QueueId queue = queue_of(record);
  const QueueOffset next = sequencer_.next_offset(queue);
  if (record.queue_offset != next) return record.queue_offset < next ? Fit::too_low : Fit::too_high;
  place(queue, record);
  return Fit::placed;
}

Replayer::Fit Replayer::place_copied(const protocol::RecordView& record) {
  if (!is_queued(record)) return Fit::placed;
  const QueueId queue = queue_of(record);
  const QueueOffset next = sequencer_.next_offset(queue);
  const QueueOffset gap = record.queue_offset - next;
  if (gap < 0) return Fit::too_low;
  if (gap > 0 && next == 0) {
    sequencer_.reset_queue(queue, {.range = {gap, gap}}, record.log_offset);
  } else if (gap > 0) {
    if (gap > most_records_in(record.log_offset) || gap > longest_gap) {
      return Fit::too_high;
    }
    sequencer_.skip(queue, gap, entry_for(record));
  }
  place(queue, record);
  return Fit::placed;
}

/// The files stay as they are. Their checksums cannot match, so what the queue keeps of them is
/// rebuilt from the log when it is first read.
Task<void> Replayer::rewind_to(const protocol::RecordView& record) {
  const QueueId queue = queue_of(record);
  const QueueOffset end = record.queue_offset;
  log::info("queue {} of topic {} goes back from offset {} to {} at {}", queue.index, record.topic,
            sequencer_.next_offset(queue), end, layout_.place_of(record.log_offset));

  const Semaphore::Permit no_mending = co_await expiry_.hold_off();
  const Semaphore::Permit no_round = co_await queues_.right_to_write();
  QueueState state{.range = {std::min((co_await queues_.range_of(queue)).min, end), end}};
  state.checksums.resize(file_count(state.range, layout_.entries_per_queue_file()), empty_checksum);
  sequencer_.reset_queue(queue, std::move(state), record.log_offset + 1);
  place(queue, record);
}

QueueId Replayer::queue_of(const protocol::RecordView& record) {
  return {sequencer_.open_topic(record.topic), record.queue_id};
}

void Replayer::place(QueueId queue, const protocol::RecordView& record) {
  const QueueEntry entry = entry_for(record);
  sequencer_.advance_store_time(record.store_time_ms);
  sequencer_.assign(queue, entry);
  if (record.prepared_transaction_offset != 0) {
    sequencer_.decide(decision_of(record.topic, record.sys_flag),
                      record.prepared_transaction_offset, entry);
  }
  if (const std::string_view dropped = topic_dropped_by(record); !dropped.empty()) {
    sequencer_.drop_topic(sequencer_.open_topic(dropped));
  }
}

}  // namespace ramjet::store
