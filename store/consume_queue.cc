#include "store/consume_queue.h"

#include <algorithm>

#include "runtime/log.h"
#include "store/record_check.h"

namespace ramjet::store {
namespace {

constexpr std::size_t entry_bytes = Layout::queue_entry_bytes;

thread_local log::Throttle damage_warnings;

}  // namespace

ConsumeQueue::ConsumeQueue(QueueFiles files, const QueueState& state, LogOffset reach,
                           Semaphore& verifying)
    : files_(std::move(files)),
      verifying_(verifying),
      min_(state.range.min),
      synced_end_(state.range.max),
      written_end_(state.range.max),
      reach_(reach),
      first_file_(files_.file_start(min_)),
      described_first_file_(first_file_),
      is_new_(state.checksums.empty()) {
  for (const std::uint32_t checksum : state.checksums) file_states_.push_back({checksum, false});
  if (is_new_ && written_end_ > first_file_) file_states_.emplace_back();
}

Task<Result<std::vector<QueueEntry>>> ConsumeQueue::read(QueueOffset start, QueueOffset stop) {
  RAMJET_ASSERT(min_ <= start && start <= stop && stop <= range().max);
  std::vector<QueueEntry> entries;
  entries.reserve(stop - start);
  // More of the tail may move to the files during each read.
  while (start < std::min(stop, written_end_)) {
    const QueueOffset limit = std::min({stop, written_end_, files_.file_end(start)});
    if (const auto read = co_await read_file(start, limit, entries); !read) co_return pass_on(read);
    start = limit;
  }
  for (; start < stop; ++start) {
    entries.push_back(decode_entry(tail_.data() + (start - written_end_) * entry_bytes));
  }
  co_return std::move(entries);
}

Task<Result<void>> ConsumeQueue::write_tail(LogOffset log_end) {
  std::size_t count = unwritten_entries();
  while (count > 0 &&
         decode_entry(tail_.data() + (count - 1) * entry_bytes).log_offset >= log_end) {
    --count;
  }
  const QueueOffset stop = written_end_ + static_cast<QueueOffset>(count);
  while (written_end_ < stop) {
    auto written = co_await write_file(std::min(stop, files_.file_end(written_end_)));
    if (!written) co_return written;
  }
  co_return {};
}

Task<Result<void>> ConsumeQueue::sync() {
  const QueueOffset target = written_end_;
  const auto synced = co_await files_.sync(synced_end_, target, is_new_);
  // A file that has gone missing is mended from the log, so it need not hold up a checkpoint.
  if (!synced && !is_missing(synced.error())) co_return synced;
  if (!synced) is_damaged_ = true;
  synced_end_ = target;
  is_new_ = false;
  co_return {};
}

QueueState ConsumeQueue::describe() {
  QueueState state{.range = written_range()};
  for (std::size_t i = index_of(state.range.min); i < file_states_.size(); ++i) {
    state.checksums.push_back(file_states_[i].checksum);
  }
  described_first_file_ = files_.file_start(state.range.min);
  return state;
}

void ConsumeQueue::raise_min(QueueOffset min, LogOffset place) {
  min_ = std::max(min_, min);
  oldest_ = place;
}

Task<Result<void>> ConsumeQueue::remove_expired_files() {
  const QueueOffset first = described_first_file_;
  const auto removed = co_await files_.remove_files_outside({first, written_end_});
  if (!removed && !is_missing(removed.error())) co_return removed;
  file_states_.erase(file_states_.begin(), file_states_.begin() + index_of(first));
  first_file_ = first;
  co_return {};
}

bool ConsumeQueue::is_verified() const {
  return std::all_of(file_states_.begin() + index_of(written_range().min), file_states_.end(),
                     [](const FileState& file) { return file.is_verified; });
}

Task<Result<void>> ConsumeQueue::verify_all() {
  for (QueueOffset next = files_.file_start(written_range().min); next < written_end_;
       next = files_.file_end(next)) {
    auto verified = co_await verify(next);
    if (!verified && !is_damaged_ && files_.file_end(next) > min_) co_return verified;
  }
  co_return {};
}

Task<bool> ConsumeQueue::verify_again(QueueOffset offset) {
  if (is_damaged_ || offset < min_ || offset >= written_end_) co_return false;
  file_states_[index_of(offset)].is_verified = false;
  co_return !co_await verify(offset) && is_damaged_;
}

Task<Result<void>> ConsumeQueue::accept_mended(QueueOffset min) {
  min_ = std::max(min_, min);
  const QueueRange written = written_range();
  const auto checksums = co_await files_.checksums_of(written);
  if (!checksums) co_return pass_on(checksums);
  std::size_t index = index_of(written.min);
  for (const std::uint32_t checksum : *checksums) file_states_[index++] = {checksum};
  is_damaged_ = false;
  co_return {};
}

Task<Result<void>> ConsumeQueue::complete_for_rocketmq() {
  RAMJET_ASSERT(tail_.empty());
  const QueueOffset first = std::min(min_, written_end_ - 1);
  // RocketMQ ends a queue at the first zeros, and has this blank for what is not there.
  Buffer blanks;
  for (QueueOffset next = files_.file_start(first); next < first; ++next) {
    encode_entry(blanks, {.size = INT32_MAX});
  }
  auto done = co_await files_.write(files_.file_start(first), blanks.view(), true);
  if (done && min_ == written_end_) done = co_await files_.mark_expired(first);
  if (done) done = co_await files_.remove_files_outside(range());
  if (done) done = co_await files_.zero_from(written_end_);
  if (done) done = co_await files_.sync(first, written_end_, true);
  co_return done;
}

std::size_t ConsumeQueue::index_of(QueueOffset offset) const {
  return (offset - first_file_) / files_.entries_per_file();
}

Task<Result<void>> ConsumeQueue::verify(QueueOffset offset) {
  const Semaphore::Permit permit = co_await verifying_.acquire();
  if (offset < first_file_ || is_damaged_) {
    co_return fail(std::errc::bad_message, "{} has gone", files_.file_at(offset));
  }
  const FileState expected = file_states_[index_of(offset)];
  if (expected.is_verified) co_return {};

  const auto checksum =
      co_await files_.checksum_up_to(std::min(written_end_, files_.file_end(offset)));
  if (!checksum) co_return diagnose(checksum.error(), offset);
  if (*checksum != expected.checksum) {
    co_return diagnose(
        fail(std::errc::bad_message, "{} does not match its checksum", files_.file_at(offset))
            .value(),
        offset);
  }
  if (offset >= first_file_) file_states_[index_of(offset)].is_verified = true;
  co_return {};
}

Task<Result<void>> ConsumeQueue::read_file(QueueOffset start, QueueOffset stop,
                                           std::vector<QueueEntry>& out) {
  if (start < first_file_ || is_damaged_ || !file_states_[index_of(start)].is_verified) {
    if (auto verified = co_await verify(start); !verified) co_return verified;
  }
  const auto bytes = co_await files_.read(start, stop);
  if (!bytes) co_return diagnose(bytes.error(), start);
  for (std::size_t at = 0; at < bytes->size(); at += entry_bytes) {
    out.push_back(decode_entry(bytes->data() + at));
    if (is_damaged_ || !is_plausible(out.back())) {
      co_return diagnose(
          fail(std::errc::bad_message, "{} is damaged", files_.file_at(start)).value(), start);
    }
  }
  co_return {};
}

Task<Result<void>> ConsumeQueue::write_file(QueueOffset stop) {
  // Appends move the tail, so the kernel gets a copy.
  const Buffer bytes(tail_.view().substr(0, (stop - written_end_) * entry_bytes));
  const bool starts_file = written_end_ == files_.file_start(written_end_);
  const bool is_first_write = is_new_ && is_synced();
  auto done = co_await files_.write(written_end_, bytes.view(), starts_file || is_first_write);
  if (!done) co_return done;

  if (starts_file) file_states_.emplace_back();
  file_states_.back().checksum = extend_checksum(file_states_.back().checksum, bytes.view());
  reach_ = decode_entry(bytes.data() + bytes.size() - entry_bytes).log_offset + 1;
  tail_ = Buffer(tail_.view().substr(bytes.size()));
  written_end_ = stop;
  co_return {};
}

/// Marks the queue as damaged, unless the failure may pass or the file has expired.
Failure ConsumeQueue::diagnose(const Error& failure, QueueOffset offset) {
  if (is_lasting(failure) && files_.file_end(offset) > min_ && !std::exchange(is_damaged_, true)) {
    damage_warnings.warn("queue {} of topic {} will be rebuilt from the log: {}", id().index,
                         topic(), failure.message);
  }
  return Failure(failure);
}

}  // namespace ramjet::store
