#include "broker/append/queue_cursor.h"

#include <algorithm>

namespace ramjet::broker {

Task<bool> QueueCursor::seek(store::Store& store, store::QueueOffset offset) {
  const store::QueueRange range = co_await store.range_of(queue);
  next = std::clamp(offset, range.min, range.max);
  may_have_more = true;
  co_return offset <= range.max;
}

Task<Result<void>> QueueCursor::seek_in_log(store::Store& store, store::LogOffset place) {
  const auto first = co_await store.first_offset_from(queue, place);
  if (!first) co_return pass_on(first);
  co_await seek(store, *first);
  co_return {};
}

Task<Result<std::vector<QueueCursor::Entry>>> QueueCursor::read(store::Store& store,
                                                                store::LogOffset below) {
  // Whoever watches the queue may set it again during the read.
  may_have_more = false;
  auto stored = co_await store.entries_of(queue, next, entries_per_read);
  if (stored && stored->empty() && next == 0) {
    // A new replica's queue begins where its master's did.
    next = (co_await store.range_of(queue)).min;
    if (next > 0) stored = co_await store.entries_of(queue, next, entries_per_read);
  }
  may_have_more |= !stored;
  if (!stored) co_return pass_on(stored);

  std::vector<Entry> entries;
  entries.reserve(stored->size());
  for (const store::QueueEntry& entry : *stored) {
    if (!entry.is_void()) {
      if (entry.log_offset >= below) co_return std::move(entries);
      entries.push_back({entry, next});
    }
    ++next;
  }
  may_have_more |= std::ssize(*stored) == entries_per_read;
  co_return std::move(entries);
}

}  // namespace ramjet::broker
