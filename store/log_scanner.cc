#include "store/log_scanner.h"

#include <algorithm>

#include "runtime/units.h"
#include "store/framing.h"
#include "store/record_check.h"

namespace ramjet::store {
namespace {

constexpr std::size_t block_bytes = 1_MiB;

}  // namespace

Task<Result<std::optional<protocol::RecordView>>> LogScanner::next() {
  for (;;) {
    if (unread_.size() < protocol::blank_bytes) {
      if (const auto loaded = co_await load(block_bytes); !loaded) co_return pass_on(loaded);
      if (unread_.size() < protocol::blank_bytes) co_return std::nullopt;
    }
    const Prefix prefix = prefix_of(unread_);
    if (prefix.is_zeros()) co_return std::nullopt;

    if (prefix.is_blank() && position_ + prefix.size == layout_.segment_end(position_)) {
      position_ += prefix.size;
      unread_ = {};
      segment_.reset();
      continue;
    }
    if (prefix.size > unread_.size() && prefix.size <= max_record_bytes) {
      const auto loaded = co_await load(std::max<std::size_t>(prefix.size, block_bytes));
      if (!loaded) co_return pass_on(loaded);
    }
    co_return take_record();
  }
}

std::optional<protocol::RecordView> LogScanner::take_record() {
  const auto record = protocol::parse_record(unread_);
  flaw_ = record ? flaw_of(*record, position_) : record.error().message;
  if (flaw_.empty() && position_ >= synced_end_ && looks_torn(*record)) {
    flaw_ = "a record's properties are torn";
  }
  if (!flaw_.empty()) return std::nullopt;
  unread_.remove_prefix(record->bytes.size());
  position_ += std::ssize(record->bytes);
  return *record;
}

/// Reads that many bytes from the position, or as many as its segment has.
Task<Result<void>> LogScanner::load(std::size_t bytes) {
  if (segment_ == nullptr) {
    auto entered = co_await enter_segment();
    if (!entered) co_return is_missing(entered.error()) ? Result<void>() : entered;
  }
  block_.clear();
  block_.extend(
      std::clamp<std::int64_t>(file_end_ - position_, 0, static_cast<std::int64_t>(bytes)));
  unread_ = block_.view();
  if (block_.empty()) co_return {};
  co_return co_await segment_->read(position_ - layout_.segment_start(position_), block_.span());
}

Task<Result<void>> LogScanner::enter_segment() {
  auto file = co_await disk_.open(layout_.segment_file(position_), OpenMode::read);
  if (!file) co_return pass_on(file);
  segment_ = std::move(*file);
  const auto size = co_await segment_->size();
  if (!size) co_return pass_on(size);
  file_end_ = layout_.segment_start(position_) +
              std::min(static_cast<std::int64_t>(*size), layout_.segment_size());
  if (file_end_ <= synced_end_) co_return {};
  auto done = co_await segment_->sync();
  const LogOffset sure_bytes =
      std::max<LogOffset>(0, synced_end_ - layout_.segment_start(position_));
  if (done) done = co_await segment_->drop_cache_from(sure_bytes);
  co_return done;
}

}  // namespace ramjet::store
