#include "broker/replication/elected/machine/history.h"

#include <doctest/doctest.h>

#include <vector>

namespace ramjet::election {
namespace {

TEST_CASE("a history keeps its first epoch, forgets empty ones, and stays bounded") {
  History history;
  history.begin({1, 11}, 80);
  history.begin({2, 22}, 80);
  const History replicas = history;
  history.begin({3, 33}, 80);
  CHECK(history.entries == std::vector<History::Entry>{{{1, 11}, 0}, {{3, 33}, 80}});
  CHECK(history.parting_from(replicas) == 80);
  CHECK_FALSE(history.parting_from(History{{{{1, 99}, 0}}}));

  for (std::int64_t number = 4; number < 2000; ++number) history.begin({number, 0}, 100 * number);
  CHECK(history.entries.size() == History::max_entries);
  CHECK(history.is_in_order());
}

}  // namespace
}  // namespace ramjet::election
