#include "store/recovery.h"

#include "protocol/names.h"
#include "protocol/properties.h"
#include "runtime/log.h"
#include "store/append_batch.h"
#include "store/checkpointer.h"
#include "store/log_scanner.h"

namespace ramjet::store {

Task<Result<void>> Recovery::run(const LastRun& last_run) {
  const LogOffset start = last_run.checkpoint.log_end;
  if (auto present = co_await check_last_segment(start); !present) co_return present;
  sequencer_.restore(last_run.checkpoint);
  if (auto restored = co_await write_round(start); !restored) co_return restored;
  if (last_run.stopped_cleanly) co_return co_await resume(start);

  if (auto marked = co_await directory_.mark_running(); !marked) co_return marked;
  const auto end = co_await replay(start, last_run.synced_end);
  if (!end) co_return pass_on(end);
  if (end->offset < last_run.synced_end) {
    co_return fail(std::errc::bad_message,
                   "the log is damaged at {}, {} bytes before the end of what was synced: {}",
                   place_of(end->offset), last_run.synced_end - end->offset,
                   end->flaw.empty() ? "records are missing" : end->flaw);
  }
  if (!end->flaw.empty()) {
    log::warn("cutting the log's unsynced tail at {}: {}", place_of(end->offset), end->flaw);
  }
  log::info("recovered by replaying {} records", sequencer_.entries_assigned());
  // Even after zeros there may be later pages that did reach the disk.
  co_return co_await log_.truncate(end->offset);
}

/// Appending to a log whose end has gone missing would leave a hole in it.
Task<Result<void>> Recovery::check_last_segment(LogOffset checkpointed_end) {
  if (checkpointed_end == 0) co_return {};
  const std::string path = layout_.segment_file(checkpointed_end - 1);
  const auto file = co_await disk_.open(path, OpenMode::read);
  if (!file) co_return pass_on(file, "the log is damaged");
  char last_byte = 0;
  const auto read =
      co_await (*file)->read((checkpointed_end - 1) % layout_.segment_size(), {&last_byte, 1});
  if (!read) co_return pass_on(read, "the log is damaged");
  co_return {};
}

/// A clean stop leaves nothing after the checkpoint, so whatever is there is another broker's.
Task<Result<void>> Recovery::resume(LogOffset end) {
  LogScanner scanner(disk_, layout_, end, layout_.segment_end(end));
  const auto record = co_await scanner.next();
  if (!record) co_return pass_on(record);
  if (scanner.position() != end || !scanner.flaw().empty()) {
    co_return directory_.written_by_rocketmq();
  }
  auto done = co_await directory_.mark_running();
  if (done) done = co_await log_.resume_at(end);
  co_return done;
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
  if (record.topic == catalog_topic) {
    const std::string_view dropped =
        protocol::Properties(record.properties).find(dropped_topic_property);
    if (protocol::check_topic_name(dropped)) sequencer_.drop_topic(sequencer_.open_topic(dropped));
  }
  return true;
}

/// When it ends, every core has the entries so far.
Task<Result<void>> Recovery::write_round(LogOffset log_end) {
  queues_.dispatch(sequencer_.take_dispatches());
  const std::vector<std::string> dropped_topics = sequencer_.take_dropped_topics();
  auto done = co_await queues_.remove_files_of(dropped_topics);
  if (done) done = co_await queues_.write_tails(log_end, Tails::longest);
  co_return done;
}

std::string Recovery::place_of(LogOffset offset) const {
  return fmt::format("byte {} of {}", offset - layout_.segment_start(offset),
                     layout_.segment_file(offset));
}

}  // namespace ramjet::store
