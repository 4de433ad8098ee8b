#include "tests/election/holes.h"

#include <algorithm>
#include <array>

namespace ramjet::election {
namespace {

/// Kafka's KIP-101.
const struct : Rules {
  std::optional<LogOffset> shared_end(const History& own, const LogView& log,
                                      const History& masters) const override {
    if (!Rules::shared_end(own, log, masters)) return std::nullopt;
    return log.confirmed_end;
  }
} cut_to_confirmed_end;

/// Kafka's KIP-279: the replica asks only where its own last epoch ended.
const struct : Rules {
  std::optional<LogOffset> shared_end(const History& own, const LogView& log,
                                      const History& masters) const override {
    if (!Rules::shared_end(own, log, masters)) return std::nullopt;
    for (const auto& [epoch, start] : masters.entries) {
      if (epoch.number > own.last().number) return std::clamp(start, log.start, log.end);
    }
    return log.end;
  }
} no_walk_back;

/// Kafka's KIP-966, in its two halves.
const struct : Rules {
  bool is_enough(std::size_t members, const Settings&) const override { return members > 0; }
} last_replica_standing;

const struct : Rules {
  bool may_have_lost(const Dossier&, std::string_view, LogOffset) const override { return false; }
} trust_after_reboot;

/// RocketMQ's 5663.
const struct : Rules {
  LogOffset held_by_all(std::span<const Peer> peers, LogOffset log_end) const override {
    for (const Peer& peer : peers) {
      if (peer.is_member) log_end = std::min(log_end, peer.acked.log_end);
    }
    return log_end;
  }
} ignore_proposed_members;

/// RocketMQ's 7017: the quickest replica is enough, so a master cut off with one goes on.
const struct : Rules {
  LogOffset held_by_all(std::span<const Peer> peers, LogOffset log_end) const override {
    LogOffset held = Rules::held_by_all(peers, log_end);
    for (const Peer& peer : peers) {
      if (peer.is_member) held = std::max(held, peer.acked.log_end);
    }
    return held;
  }
} confirm_by_some;

/// RocketMQ's 7689.
const struct : Rules {
  bool may_lead(LogOffset, LogOffset) const override { return true; }
} lead_before_tail_is_settled;

/// RocketMQ's 10666.
const struct : Rules {
  void realign(Host& host, LogOffset shared_end, const Dossier& dossier) const override {
    host.save(dossier);
    if (shared_end < host.log().end) host.truncate(shared_end);
  }
} cut_last;

const struct : Rules {
  bool holds_all(const Peer& peer, LogOffset, LogOffset) const override {
    return peer.acked.log_end >= 0;
  }
} join_early;

const struct : Rules {
  bool may_stand(const Record& record, const Seat& seat, const Dossier& dossier) const override {
    return std::ranges::count(record.in_sync, seat.id, &Seat::id) > 0 && !dossier.is_in_doubt;
  }
} trust_wiped_store;

const struct : Rules {
  std::optional<LogOffset> shared_end(const History& own, const LogView& log,
                                      const History& masters) const override {
    return Rules::shared_end(own, log, masters).value_or(log.end);
  }
} trust_log_without_epochs;

const struct : Rules {
  Instant undisputed_until(std::span<const Peer>) const override { return Instant::max(); }
} rights_without_end;

}  // namespace

std::span<const Hole> holes() {
  static const std::array all{
      Hole{"cut-to-confirmed-end", cut_to_confirmed_end, "lost"},
      Hole{"no-walk-back", no_walk_back, "exposed"},
      Hole{"last-replica-standing", last_replica_standing, "exposed"},
      Hole{"trust-after-reboot", trust_after_reboot, "lost"},
      Hole{"ignore-proposed-members", ignore_proposed_members, "lost"},
      Hole{"confirm-by-some", confirm_by_some, "lost"},
      Hole{"lead-before-tail-is-settled", lead_before_tail_is_settled, "reused"},
      Hole{"cut-last", cut_last, "lost"},
      Hole{"join-early", join_early, "lost"},
      Hole{"trust-wiped-store", trust_wiped_store, "lost"},
      Hole{"trust-log-without-epochs", trust_log_without_epochs, "lost"},
      Hole{"rights-without-end", rights_without_end, "disputed"},
  };
  return all;
}

}  // namespace ramjet::election
