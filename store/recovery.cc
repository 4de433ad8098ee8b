#include "store/recovery.h"

#include "protocol/properties.h"
#include "runtime/log.h"
#include "store/checkpointer.h"
#include "store/log_scanner.h"
#include "store/record_check.h"

namespace ramjet::store {

Task<Result<LogOffset>> Recovery::run(const LastRun& last_run, LogOffset limit) {
  RAMJET_ASSERT(last_run.checkpoint.has_value());
  const LogOffset start = last_run.checkpoint->log_end;
  auto done = co_await check_last_segment(*last_run.checkpoint);
  if (!done) co_return pass_on(done);
  sequencer_.restore(*last_run.checkpoint);
  done = co_await write_round(start);
  if (done) done = co_await directory_.mark_running();
  if (!done) co_return pass_on(done);

  const auto is_end = last_run.stopped_cleanly ? co_await ends_at(start) : false;
  if (!is_end) co_return pass_on(is_end);
  const auto end = *is_end ? start : co_await find_end(last_run, limit);
  if (!end) co_return end;
  // Even after zeros there may be later pages that did reach the disk.
  done = *is_end ? co_await log_.resume_at(*end) : co_await log_.truncate(*end);
  if (!done) co_return pass_on(done);
  co_return std::min(*end, limit);
}

Task<Result<LogOffset>> Recovery::find_end(const LastRun& last_run, LogOffset limit) {
  const auto end = co_await replay(last_run, limit);
  if (!end) co_return pass_on(end);
  if (end->offset < last_run.synced_end) co_return log_is_damaged(layout_, end->offset, end->flaw);
  if (!end->flaw.empty()) {
    log::warn("cutting the log's unsynced tail at {}: {}", layout_.place_of(end->offset),
              end->flaw);
  }
  if (sequencer_.entries_assigned() > 0)
    log::info("recovered by replaying {} records", sequencer_.entries_assigned());
  co_return end->offset;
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
  co_return scanner.flaw().empty() && scanner.position() == end;
}

Task<Result<Recovery::End>> Recovery::replay(const LastRun& last_run, LogOffset limit) {
  using Fit = Replayer::Fit;
  const bool is_copy = last_run.confirmed_end.has_value();
  LogScanner scanner(disk_, layout_, last_run.checkpoint->log_end, last_run.synced_end);
  std::optional<End> end;
  while (!end) {
    for (std::uint64_t count = 0; count < entries_per_round && !end; ++count) {
      const auto next = co_await scanner.next();
      if (!next) co_return pass_on(next);
      if (!next->has_value()) {
        end = {scanner.position(), scanner.flaw()};
        break;
      }
      const protocol::RecordView& record = **next;
      if (record.log_offset >= limit) continue;
      if (!is_copy && !protocol::missing_separator(record.properties).empty()) {
        end = {record.log_offset, "a record's properties are torn"};
        break;
      }
      const Fit fit = is_copy ? replayer_.place_copied(record) : replayer_.place_own(record);
      if (is_copy && fit == Fit::too_low) {
        queues_.dispatch(sequencer_.take_dispatches());
        co_await replayer_.rewind_to(record);
      } else if (fit != Fit::placed) {
        end = {record.log_offset, "a record is not the next in its queue"};
      }
    }
    const auto written = co_await write_round(end ? end->offset : scanner.position());
    if (!written) co_return pass_on(written);
  }
  co_return std::move(*end);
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
