#include "broker/offsets/young_queues.h"

#include "runtime/memory.h"

namespace ramjet::broker {

YoungQueues::YoungQueues(store::Store& store)
    : store_(store), young_bytes_(static_cast<std::int64_t>(memory_limit() / 100 * 40)) {}

Task<bool> YoungQueues::has(store::QueueId queue, store::QueueRange range) const {
  if (range.min > 0) co_return false;
  if (range.max == 0) co_return true;
  const auto first = co_await store_.entries_of(queue, 0, 1);
  if (!first || first->empty()) co_return true;
  co_return (co_await store_.statistics()).log_end - first->front().log_offset <= young_bytes_;
}

}  // namespace ramjet::broker
