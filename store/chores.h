#pragma once

#include <vector>

#include "runtime/gate.h"
#include "runtime/result.h"

namespace ramjet::store {
namespace detail {

template <typename Item, typename Work, typename... Args>
Task<void> take_chores(std::vector<Item>* items, Result<void>* outcome, Work* work, Args*... args) {
  while (*outcome && !items->empty()) {
    Item item = std::move(items->back());
    items->pop_back();
    if (auto done = co_await (*work)(item, *args...); !done) *outcome = std::move(done);
  }
}

}  // namespace detail

/// Awaits `work(item, args...)` for each item, a few at a time, until one fails.
template <typename Item, typename Work, typename... Args>
Task<Result<void>> work_through(std::vector<Item> items, unsigned workers, Work work,
                                Args&... args) {
  Result<void> outcome;
  Gate working;
  for (unsigned i = 0; i < workers; ++i)
    working.spawn(detail::take_chores(&items, &outcome, &work, &args...));
  co_await working.drain();
  co_return outcome;
}

inline constexpr unsigned concurrent_writes = 8;
/// Few, because they can occupy the pool threads that the log's writes need.
inline constexpr unsigned concurrent_syncs = 2;
inline constexpr unsigned concurrent_reads = 4;

}  // namespace ramjet::store
