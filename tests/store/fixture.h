#pragma once

#include <doctest/doctest.h>

#include <functional>
#include <string>
#include <vector>

#include "store/store.h"
#include "tests/store/faulty_disk.h"
#include "tests/support/machine.h"

namespace ramjet::test {

using Bodies = std::vector<std::string>;
using Outcome = store::AppendBatch::Outcome;
using Run = store::AppendBatch::Run;

inline const std::string first_segment = "commitlog/00000000000000000000";

inline const std::string first_queue_file = "consumequeue/orders/0/00000000000000000000";

/// A store in a scratch directory, with 1 MiB segments and one default queue.
class StoreFixture {
 public:
  struct Queue {
    std::string topic = "orders";
    std::int32_t index = 0;
  };

  Task<Result<void>> try_open();
  Task<void> open();
  Task<void> close();

  /// Leaves the files as they are at this moment.
  Task<void> crash();

  /// Appends one run.
  Task<Run> append(Bodies bodies) { co_return co_await append_to({}, std::move(bodies)); }
  Task<Run> append_to(Queue queue, Bodies bodies);
  Task<Run> drop(std::string topic);

  /// From the queue's minimum on. A void entry reads as "void".
  Task<Bodies> read_all() { co_return co_await read_all_of({}); }
  Task<Bodies> read_all_of(Queue queue);

  Task<store::QueueId> id_of(Queue queue);

  using Range = std::pair<store::QueueOffset, store::QueueOffset>;
  Task<Range> range_of(Queue queue);

  // Paths are relative to the store.
  bool has(const std::string& path) const;
  std::string contents_of(const std::string& path) const;
  void overwrite(const std::string& path, std::int64_t offset, std::string_view bytes) const;
  void remove(const std::string& path) const;

  /// As if the crash had come before any sync was noted.
  void forget_synced_mark() const { remove("ramjet/synced"); }

  ScratchDirectory directory;
  FaultyDisk disk;
  store::Options options{
      .dir = directory.path(),
      .writes = has_direct_writes() ? store::Writes::direct : store::Writes::cached,
      .segment_size = 1_MiB};
  std::string properties = "TAGS\x01red\x02";
  Result<std::vector<std::string>> (*parse_topics)(std::string_view) = nullptr;
  std::unique_ptr<store::Store> store;
  int failures_reported = 0;
  Error last_failure;
};

/// Polls without blocking the core.
Task<void> until(std::function<bool()> condition);

template <typename T>
bool fails_with(const Result<T>& result, std::string_view words) {
  return !result && result.error().message.find(words) != std::string::npos;
}

}  // namespace ramjet::test
