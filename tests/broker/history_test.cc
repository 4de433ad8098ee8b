#include "broker/traffic/history.h"

#include <doctest/doctest.h>

namespace ramjet::test {
namespace {

TEST_CASE("a history tells an even rate over any window, for two days") {
  broker::History history;
  Instant time;
  broker::Flow total;
  for (; time < Instant(72h); time += 10s) history.note(time, time + 10s, total += {100, 1000, 10});

  for (const Duration window : std::initializer_list<Duration>{5s, 1min, 1h, 24h, 48h}) {
    CHECK(std::abs(history.since(time - window).messages - 10 * (window / 1s)) <= 1);
  }
  CHECK(history.total().bytes == 100 * (72h / 1s));
}

TEST_CASE("a burst counts in the windows that hold it, and in no other") {
  broker::History history;
  const Instant start;
  history.note(start, start + 10s, {.messages = 500});
  history.note(start + 2h, start + 2h + 10s, {.messages = 507});

  CHECK(history.since(start + 1h).messages == 7);
  CHECK(history.since(start).messages == 507);
  CHECK(history.since(start + 3h).messages == 0);
}

}  // namespace
}  // namespace ramjet::test
