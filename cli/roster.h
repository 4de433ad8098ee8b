#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cli/cluster.h"
#include "protocol/bodies/replication.h"

namespace ramjet::cli {

/// A broker, as the name server and the broker itself tell of it.
struct Member {
  enum class Kind : std::uint8_t {
    ramjet,
    rocketmq,
    unreachable,
    /// Only its group's in-sync set names it.
    unregistered,
  };

  Kind kind = Kind::unregistered;
  std::string address;
  /// Whether the name server sends producers to it.
  bool is_routed_master = false;
  /// RocketMQ tells only its log's end, and the other kinds nothing. Their id is the one that they
  /// registered with, and their trouble is why they did not tell.
  protocol::ReplicationStatus status;

  bool has_answered() const { return kind == Kind::ramjet || kind == Kind::rocketmq; }
  bool is_elected() const { return status.role == "elected"; }
};

/// The brokers of one name, by id.
struct Roster {
  std::vector<Member> members;

  /// The Ramjet with the latest news of the group's elections, or null if it holds none.
  const Member* best_informed() const;
  /// Null if none answered. Of two that claim to be, it is the one with the later epoch.
  const Member* master() const;
  /// The bytes of the master's log that a replica lacks.
  std::optional<std::int64_t> lag_of(const Member& member) const;
  std::optional<bool> is_in_sync(const Member& member) const;
};

/// Fails with the names that there are, unless `name` is among them.
Result<protocol::BrokerData> group_named(const protocol::ClusterInfo& info,
                                         const std::string& name);

/// Asks all of them at once, so that their logs' ends can be compared.
Task<Roster> call_roll(Cluster& cluster, protocol::BrokerData group);

}  // namespace ramjet::cli
