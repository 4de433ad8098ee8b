#include "store/follower.h"

#include <algorithm>

#include "runtime/log.h"
#include "store/framing.h"
#include "store/record_check.h"

namespace ramjet::store {
namespace {

constexpr LogOffset bytes_per_step = 256_KiB;
constexpr Duration reapply_delay = 100ms;

Failure cannot_copy_at(LogOffset offset, std::string_view flaw) {
  return fail(std::errc::bad_message, "the master's log cannot be copied at offset {}: {}", offset,
              flaw);
}

}  // namespace

Task<void> Follower::stop() {
  is_stopping_ = true;
  writer_.progress().notify_all();
  co_await applying_.drain();
}

Task<Result<void>> Follower::take(LogOffset offset, std::span<const std::string_view> pieces) {
  if (offset == log_.end()) partial_.clear();
  if (const LogOffset next = log_.end() + std::ssize(partial_); offset != next) {
    co_return cannot_copy_at(offset, fmt::format("the log here goes on at {}", next));
  }
  Result<void> taken;
  for (const std::string_view piece : pieces) {
    if (taken) taken = co_await take_piece(piece);
  }
  if (!taken) drop_partial();
  if (auto written = co_await writer_.write(); !written) co_return written;
  co_return taken;
}

Task<Result<void>> Follower::take_piece(std::string_view bytes) {
  while (!partial_.empty() && !bytes.empty()) {
    const std::size_t wanted = partial_.size() < protocol::blank_bytes
                                   ? protocol::blank_bytes
                                   : prefix_of(partial_.view()).size;
    const std::string_view more = bytes.substr(0, wanted - partial_.size());
    partial_.append(more);
    bytes.remove_prefix(more.size());

    std::string_view rest = partial_.view();
    if (auto appended = co_await append_whole(rest); !appended) co_return appended;
    if (rest.empty()) partial_.clear();
  }
  if (auto appended = co_await append_whole(bytes); !appended) co_return appended;
  partial_.append(bytes);
  co_return {};
}

Task<Result<void>> Follower::append_whole(std::string_view& bytes) {
  Result<std::size_t> size = 0;
  std::size_t whole = 0;
  while (bytes.size() - whole >= protocol::blank_bytes) {
    size = check(bytes.substr(whole), log_.end() + static_cast<LogOffset>(whole));
    if (!size || *size > bytes.size() - whole) break;
    whole += *size;
  }
  if (whole > 0) {
    if (auto room = co_await log_.allocate_for(whole); !room) co_return room;
    log_.append(bytes.substr(0, whole));
    bytes.remove_prefix(whole);
  }
  if (!size) co_return pass_on(size);
  co_return {};
}

Result<std::size_t> Follower::check(std::string_view bytes, LogOffset offset) const {
  const std::size_t size = prefix_of(bytes).size;
  const bool is_blank = prefix_of(bytes).is_blank();
  const std::size_t room = layout_.segment_end(offset) - offset;
  if (size < (is_blank ? protocol::blank_bytes : min_record_bytes) ||
      size > (is_blank ? max_run_bytes + protocol::blank_bytes : max_record_bytes)) {
    return cannot_copy_at(offset, "no record starts there");
  }
  if (is_blank ? size != room : size + protocol::blank_bytes > room) {
    return cannot_copy_at(offset,
                          fmt::format("its segments are not of store.segment_size, {} bytes",
                                      layout_.segment_size()));
  }
  if (is_blank || size > bytes.size()) return size;

  const auto record = protocol::parse_record(bytes);
  if (!record) return cannot_copy_at(offset, record.error().message);
  if (const std::string_view flaw = flaw_of(*record, offset); !flaw.empty()) {
    return cannot_copy_at(offset, flaw);
  }
  return size;
}

Task<void> Follower::keep_applying() {
  log::Throttle warnings;
  while (!is_stopping_ && !writer_.is_leading() && writer_.cause_of_end() == nullptr) {
    if (writer_.released_end() >= writer_.confirmed_end() || writer_.is_at_limit()) {
      co_await writer_.progress().wait();
    } else if (auto applied = co_await apply_some(); !applied && !is_lasting(applied.error())) {
      warnings.warn("the queues have to wait for the log: {}", applied.error().message);
      co_await sleep_for(reapply_delay);
    } else if (!applied) {
      writer_.give_up(std::move(applied.error()));
    } else if (writer_.released_end() < writer_.confirmed_end()) {
      // Reads from memory never wait.
      co_await next_turn();
    }
  }
}

Task<Result<void>> Follower::apply_some() {
  LogOffset next = writer_.released_end();
  const auto bytes = co_await read_confirmed(next);
  if (!bytes) co_return pass_on(bytes);

  Result<protocol::RecordView> record;
  Replayer::Fit fit = Replayer::Fit::placed;
  std::string_view rest = bytes->view();
  while (rest.size() >= protocol::blank_bytes) {
    const Prefix prefix = prefix_of(rest);
    if (prefix.size > rest.size()) break;
    if (!prefix.is_blank()) {
      record = protocol::parse_record(rest);
      if (record) fit = replayer_.place_copied(*record);
      if (!record || fit != Replayer::Fit::placed) break;
    }
    next += prefix.size;
    rest.remove_prefix(prefix.size);
  }
  writer_.release(sequencer_.take_dispatches(), next);

  if (fit == Replayer::Fit::too_low) {
    co_await replayer_.rewind_to(*record);
    writer_.release(sequencer_.take_dispatches(), next + std::ssize(record->bytes));
  } else if (fit == Replayer::Fit::too_high) {
    co_return log_is_damaged(layout_, next, "a record's queue offset is impossibly high");
  } else if (!record || rest.size() == bytes->size()) {
    co_return log_is_damaged(layout_, next, "a record has changed since it was written");
  }
  co_return {};
}

/// Yields at least the first record.
Task<Result<Buffer>> Follower::read_confirmed(LogOffset start) {
  const LogOffset limit = std::min(writer_.confirmed_end(), layout_.segment_end(start)) - start;
  auto bytes = co_await reader_.read(start, std::min(limit, bytes_per_step));
  if (!bytes || bytes->size() < protocol::blank_bytes) co_return std::move(bytes);
  const std::size_t first = prefix_of(bytes->view()).size;
  if (first <= bytes->size() || std::cmp_greater(first, limit)) co_return std::move(bytes);
  co_return co_await reader_.read(start, first);
}

}  // namespace ramjet::store
