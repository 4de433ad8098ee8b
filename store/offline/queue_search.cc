#include "store/offline/queue_search.h"

#include <algorithm>

namespace ramjet::store::offline {
namespace {

/// An entry that cannot be read is not passed.
template <typename Predicate>
Task<QueueOffset> first_not_passed(QueueFiles& files, QueueRange range, Predicate is_passed) {
  range.max = std::min(range.max, queue_offset_limit);
  while (range.min < range.max) {
    const QueueOffset middle = range.min + (range.max - range.min) / 2;
    const auto bytes = co_await files.read(middle, middle + 1);
    if (bytes && is_passed(decode_entry(bytes->data()))) {
      range.min = middle + 1;
    } else {
      range.max = middle;
    }
  }
  co_return range.min;
}

}  // namespace

Task<std::optional<QueueEntry>> entry_at(QueueFiles& files, QueueOffset offset) {
  if (offset >= queue_offset_limit) co_return std::nullopt;
  const auto bytes = co_await files.read(offset, offset + 1);
  if (!bytes || !is_plausible(decode_entry(bytes->data()))) co_return std::nullopt;
  co_return decode_entry(bytes->data());
}

Task<QueueOffset> skip_voids(QueueFiles& files, QueueRange range) {
  co_return co_await first_not_passed(files, range,
                                      [](const QueueEntry& entry) { return entry.is_void(); });
}

Task<QueueOffset> oldest_offset(Disk& disk, QueueFiles& files, LogOffset log_start,
                                QueueOffset end) {
  if (log_start == 0) co_return 0;
  const auto names = co_await disk.list(files.directory());
  QueueOffset first = end;
  for (const std::string& name : names.value_or(std::vector<std::string>())) {
    first = std::min(first, position_in(name).value_or(INT64_MAX) / Layout::queue_entry_bytes);
  }
  co_return co_await first_not_passed(
      files, {first, end}, [&](const QueueEntry& entry) { return entry.log_offset < log_start; });
}

}  // namespace ramjet::store::offline
