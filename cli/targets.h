#pragma once

#include <string>
#include <vector>

#include "cli/cluster.h"

// Which brokers a command goes to.

namespace ramjet::cli {

struct Target {
  std::string name;
  std::string cluster;
  Endpoint address;
};

enum class Intent : std::uint8_t {
  /// Goes to each master, or else to a replica of it, in every cluster unless one is named. Of
  /// several, those that do not answer are left out, and the command fails at its end.
  read,
  /// Goes to each master of one cluster, and fails if any is missing.
  change,
  /// Goes to the masters and replicas of one cluster.
  configure,
  /// The same, in every cluster unless one is named.
  compare,
};

/// In name order, and at least one.
Task<Result<std::vector<Target>>> find_brokers(Cluster& cluster, std::string cluster_name,
                                               Intent intent);

/// Those of them that have the topic. Fails with Exit::not_found if none has.
Task<Result<std::vector<Target>>> find_brokers_with(Cluster& cluster, std::string topic,
                                                    std::string cluster_name, Intent intent);

/// As find_brokers(), but unless `only_broker` is empty: the master and replicas of that name, in
/// any cluster unless one is named. Fails with Exit::not_found if there are none.
Task<Result<std::vector<Target>>> find_brokers_named(Cluster& cluster, std::string only_broker,
                                                     std::string cluster_name, Intent intent);

Flag cluster_flag(std::string& target);
/// For find_brokers_named().
Flag broker_flag(std::string& target);

/// From those brokers, and then from the routes of every name server.
Task<Result<void>> delete_topic(Cluster& cluster, std::vector<Target> brokers, std::string topic);

}  // namespace ramjet::cli
