#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "broker/survey/vitals.h"
#include "broker/traffic/meter.h"
#include "protocol/bodies/clients.h"

namespace ramjet::broker {

/// All that one scrape tells. It refers to nothing that a core changes, so any thread may write it.
struct Snapshot {
  struct TopicFigures {
    Entry<protocol::TopicConfig> config;
    store::TopicId id{};
    std::int64_t commits = 0;
    std::int64_t rollbacks = 0;
  };

  /// One group's, in one topic.
  struct Backlog {
    std::string topic;
    std::int64_t lag = 0;
    std::int64_t in_flight = 0;
    std::optional<std::int64_t> lag_ms{};
    std::optional<std::int64_t> ready_ms{};
  };

  struct GroupFigures {
    std::string name;
    std::vector<Backlog> backlogs;
    std::int64_t dead_letters = 0;
    std::vector<std::string_view> findings;
  };

  /// A language and a version.
  using Software = std::pair<protocol::Language, std::int32_t>;

  Vitals vitals;
  Traffic traffic;
  std::int32_t permission = 0;
  /// Those with anything to tell.
  std::vector<TopicFigures> topics;
  std::vector<GroupFigures> groups;
  std::map<std::tuple<std::string, protocol::ConsumeType, Software>, int> consumers;
  std::map<Software, int> producers;
};

}  // namespace ramjet::broker
