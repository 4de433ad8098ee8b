#include "bench/watcher.h"

#include <algorithm>

#include "protocol/messages/offsets.h"

namespace ramjet::bench {

Task<Result<void>> Watcher::start() {
  co_return (co_await sum_of_ends()).map([&](std::uint64_t sum) { at_start_ = sum; });
}

Task<Result<void>> Watcher::look(Instant first_due) {
  const auto sum = co_await sum_of_ends();
  if (!sum) co_return pass_on(sum);
  if (*sum <= at_start_ + seen_) co_return {};

  const std::uint64_t fresh = *sum - at_start_ - seen_;
  seen_ += fresh;
  tally_.counts.messages += fresh;
  tally_.last_answer = now();
  if (tally_.last_answer < first_due) tally_.add_early(fresh, first_due - tally_.last_answer);
  co_return {};
}

Task<Result<std::uint64_t>> Watcher::sum_of_ends() {
  std::uint64_t sum = 0;
  for (std::int32_t queue = 0; queue < workload_.queues; ++queue) {
    const auto end = co_await broker_.call(protocol::GetMaxOffsetRequest{workload_.topic, queue},
                                           workload_.timeout);
    if (!end) co_return pass_on(end, fmt::format("cannot find the end of queue {}", queue));
    // RocketMQ says -1 of a queue that was never written.
    sum += std::max<std::int64_t>(end->offset, 0);
  }
  co_return sum;
}

}  // namespace ramjet::bench
