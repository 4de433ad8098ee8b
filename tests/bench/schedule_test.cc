#include "bench/schedule.h"

#include <doctest/doctest.h>

#include <algorithm>
#include <random>
#include <utility>
#include <vector>

namespace ramjet::bench {
namespace {

constexpr Instant start{1000s};

/// The due times of all connections, in order. Closed-loop requests are due at the start.
std::vector<Instant> due_times(const Workload& workload) {
  std::vector<Instant> times;
  for (unsigned connection = 0; connection < workload.connections; ++connection) {
    const Schedule schedule(workload, connection, start);
    for (std::uint64_t index = 0; schedule.includes(index, start); ++index) {
      times.push_back(schedule.due(index).value_or(start));
    }
  }
  std::ranges::sort(times);
  return times;
}

TEST_CASE("at a fixed rate the connections together send evenly, until the time is up") {
  std::mt19937 random(2);
  const auto up_to = [&](unsigned most) { return 1 + static_cast<unsigned>(random() % most); };
  for (int round = 0; round < 50; ++round) {
    const Workload workload{.connections = up_to(9),
                            .batch = up_to(5),
                            .rate = up_to(500),
                            .warmup = 1s,
                            .duration = 2s};
    const Duration interval = Duration(1s) * workload.batch / workload.rate;
    const std::vector<Instant> times = due_times(workload);

    CHECK(times.size() == 3 * workload.rate / workload.batch);
    Instant previous = start;
    for (const Instant time : times) {
      CHECK(std::chrono::abs(time - std::exchange(previous, time) - interval) <= 1ns);
    }
    CHECK(previous <= start + 3s);
  }
}

TEST_CASE("the connections share a number of messages exactly, rounded up to whole batches") {
  for (unsigned connections = 1; connections <= 5; ++connections) {
    for (std::uint64_t messages = 1; messages <= 20; ++messages) {
      CHECK(due_times({.connections = connections, .messages = messages}).size() == messages);
      CHECK(due_times({.connections = connections, .batch = 3, .messages = messages}).size() ==
            (messages + 2) / 3);
    }
  }
}

TEST_CASE("the schedule does not drift, however high the rate and long the run") {
  const Workload workload{.connections = 1, .rate = 999'999'937, .duration = 1000h};
  const Schedule schedule(workload, 0, start);
  const std::uint64_t requests = workload.rate * (1000h / 1s);
  CHECK(schedule.due(requests - 1) == start + 1000h);
  CHECK(schedule.includes(requests - 1, start));
  CHECK_FALSE(schedule.includes(requests, start));
}

TEST_CASE("a closed loop stops on time, and overdue sends stop soon after") {
  const Workload closed{.duration = 2s};
  CHECK(Schedule(closed, 0, start).includes(1, start + 2s - 1ns));
  CHECK_FALSE(Schedule(closed, 0, start).includes(1, start + 2s));
  CHECK(Schedule(closed, 0, start).includes(0, start + 1h));

  const Workload paced{.rate = 1000, .duration = 2s};
  CHECK(Schedule(paced, 0, start).includes(1, start + 2s));
  CHECK_FALSE(Schedule(paced, 0, start).includes(1, start + 3s));
}

}  // namespace
}  // namespace ramjet::bench
