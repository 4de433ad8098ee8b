#include "store/recovery.h"

#include "protocol/properties.h"
#include "runtime/log.h"
#include "store/checkpointer.h"
#include "store/log_scanner.h"
#include "store/record_check.h"

namespace ramjet::store {

Task<Result<void>> Recovery::run(const LastRun& last_run) {
  RAMJET_ASSERT(last_run.checkpoint.has_value());
  const LogOffset start = last_run.checkpoint->log_end;
  if (auto present = co_await check_last_segment(*last_run.checkpoint); !present) co_return present;
  sequencer_.restore(*last_run.checkpoint);
  if (auto restored = co_await write_round(start); !restored) co_return restored;
  if (auto marked = co_await directory_.mark_running(); !marked) co_return marked;
  if (last_run.stopped_cleanly) {
    const auto is_end = co_await ends_at(start);
    if (!is_end) co_return pass_on(is_end);
    if (*is_end) co_return co_await log_.resume_at(start);
  }

  const auto end = co_await replay(start, last_run.synced_end);
  if (!end) co_return pass_on(end);
  if (end->offset < last_run.synced_end) co_return log_is_damaged(layout_, end->offset, end->flaw);
  if (!end->flaw.empty()) {
    log::warn("cutting the log's unsynced tail at {}: {}", layout_.place_of(end->offset),
              end->flaw);
  }
  if (end->offset > start)
    log::info("recovered by replaying {} records", sequencer_.entries_assigned());
  // Even after zeros there may be later pages that did reach the disk.
  co_return co_await log_.truncate(end->offset);
}

/// Appending to a log whose end has gone missing would leave a hole in it.
Task<Result<void>> Recovery::check_last_segment(const Checkpoint& checkpoint) {
  const LogOffset checkpointed_end = checkpoint.log_end;
  if (checkpointed_end == checkpoint.log_start) co_return {};
  const std::string path = layout_.segment_file(checkpointed_end - 1);
  const auto file = co_await disk_.open(path, OpenMode::read);
  if (!file) co_return pass_on(file, "the log is damaged");
  char last_byte = 0;
  const auto read =
      co_await (*file)->read((checkpointed_end - 1) % layout_.segment_size(), {&last_byte, 1});
  if (!read) co_return pass_on(read, "the log is damaged");
  co_return {};
}

/// A clean stop leaves nothing after the checkpoint, but a copy of a running store may lack
/// `abort`.
Task<Result<bool>> Recovery::ends_at(LogOffset end) {
  LogScanner scanner(disk_, layout_, end);
  const auto record = co_await scanner.next();
  if (!record) co_return pass_on(record);
  co_return scanner.position() == end&& scanner.flaw().empty();
}

Task<Result<Recovery::End>> Recovery::replay(LogOffset start, LogOffset synced_end) {
  LogScanner scanner(disk_, layout_, start, synced_end);
  std::optional<End> end;
  while (!end) {
    for (std::uint64_t count = 0; count < entries_per_round && !end; ++count) {
      const auto record = co_await scanner.next();
      if (!record) co_return pass_on(record);
      if (!record->has_value()) {
        end = {scanner.position(), scanner.flaw()};
      } else if (!protocol::missing_separator((*record)->properties).empty()) {
        end = {(*record)->log_offset, "a record's properties are torn"};
      } else if (!sequence(**record)) {
        end = {(*record)->log_offset, "a record is not the next in its queue"};
      }
    }
    const auto written = co_await write_round(end ? end->offset : scanner.position());
    if (!written) co_return pass_on(written);
  }
  co_return std::move(*end);
}

bool Recovery::sequence(const protocol::RecordView& record) {
  const QueueId queue{sequencer_.open_topic(record.topic), record.queue_id};
  if (record.queue_offset != sequencer_.next_offset(queue)) return false;

  const QueueEntry entry{record.log_offset, static_cast<std::int32_t>(record.bytes.size()),
                         tag_code_of(record.topic, record.properties)};
  sequencer_.advance_store_time(record.store_time_ms);
  sequencer_.assign(queue, entry);
  if (record.prepared_transaction_offset != 0) {
    sequencer_.decide(decision_of(record.topic, record.sys_flag),
                      record.prepared_transaction_offset, entry);
  }
  if (const std::string_view dropped = topic_dropped_by(record); !dropped.empty()) {
    sequencer_.drop_topic(sequencer_.open_topic(dropped));
  }
  return true;
}

/// When it ends, every core has the entries so far.
Task<Result<void>> Recovery::write_round(LogOffset log_end) {
  queues_.dispatch(sequencer_.take_dispatches());
  const std::vector<std::string> dropped_topics = sequencer_.take_dropped_topics();
  const Semaphore::Permit alone = co_await queues_.right_to_write();
  if (auto removed = co_await queues_.remove_files_of(dropped_topics); !removed) co_return removed;
  auto written = co_await queues_.write_tails(log_end, Tails::longest);
  // The last run held those entries in memory too.
  if (!written && is_out_of_space(written.error())) co_return {};
  co_return written;
}

}  // namespace ramjet::store
