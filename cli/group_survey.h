#pragma once

#include <map>
#include <string>
#include <vector>

#include "cli/targets.h"
#include "protocol/bodies/reports.h"

// How groups stand across brokers. RocketMQ tells less than Ramjet: no ages, readers or locks, and
// one set of subscriptions for a whole group.

namespace ramjet::cli {

/// By name.
Task<Result<std::map<std::string, protocol::GroupReport>>> survey_groups(
    Cluster& cluster, std::vector<Target> brokers);

struct FoundGroup {
  std::vector<Target> brokers;
  protocol::GroupReport report;

  std::vector<std::string> broker_names() const;
};

/// Yields the brokers that have the group. Fails with Exit::not_found if none has.
Task<Result<FoundGroup>> find_group(Cluster& cluster, std::string group, std::string cluster_name,
                                    Intent intent);

/// "-" if it is not known.
std::string age_text(std::optional<std::int64_t> milliseconds);

}  // namespace ramjet::cli
