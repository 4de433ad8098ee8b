#include "tests/store/fixture.h"

namespace ramjet::test {
namespace {

/// Appends 2.5 MiB, one body at a time. Yields how many writes took zeros along, past their block.
Task<int> count_paving_writes(store::Flush flush, std::size_t body_bytes) {
  StoreFixture log;
  log.options.flush = flush;
  co_await log.open();
  Bodies bodies;
  int paving_writes = 0;
  while (log.store->confirmed_end() < std::int64_t{2560_KiB}) {
    co_await log.append({bodies.emplace_back(body_bytes, 'a' + bodies.size() % 26)});
    const std::uint64_t end = log.store->confirmed_end() % 1_MiB;
    if (log.disk.last_log_write_end >= end + direct_block_bytes) ++paving_writes;
    CHECK(log.disk.last_log_write_end <= 1_MiB);
  }
  co_await log.crash();
  co_await log.open();
  CHECK(co_await log.read_all() == bodies);
  co_await log.close();
  co_return paving_writes;
}

ASYNC_TEST_CASE("small syncs have zeros written ahead of them now and then, within the segment") {
  const int paving_writes = co_await count_paving_writes(store::Flush::sync, 20_KiB);
  CHECK(paving_writes >= 8);
  CHECK(paving_writes <= 12);
}

ASYNC_TEST_CASE("large syncs and async flush write no zeros ahead") {
  CHECK(co_await count_paving_writes(store::Flush::sync, 100_KiB) == 0);
  CHECK(co_await count_paving_writes(store::Flush::async, 20_KiB) == 0);
}

}  // namespace
}  // namespace ramjet::test
