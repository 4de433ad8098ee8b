#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "broker/replication/elected/machine/peer.h"

namespace ramjet::election {

/// The decisions on which the safety of acknowledged records rests. The product has only these;
/// they are virtual so that a test can take one away and see the simulator lose a record.
class Rules {
 public:
  virtual ~Rules() = default;

  // Acknowledging.

  /// Whether a set of that size may acknowledge, and so whether one may shrink to it.
  virtual bool is_enough(std::size_t members, const Settings& settings) const;

  /// How much of the log all hold who may be in the set. Any successor is one of them, so a deposed
  /// master can confirm only what its successor has.
  virtual LogOffset held_by_all(std::span<const Peer> peers, LogOffset log_end) const;

  /// Whether a replica has all that was ever acknowledged. An earlier master may have acknowledged
  /// any of what this one inherited.
  virtual bool holds_all(const Peer& peer, LogOffset confirmed_end, LogOffset inherited_end) const;

  /// Until when none of them will stand for master.
  virtual Instant undisputed_until(std::span<const Peer> peers) const;

  // Promotion.

  /// Whether the log that a member finds at its start may lack bytes that it acknowledged.
  virtual bool may_have_lost(const Dossier& dossier, std::string_view boot,
                             LogOffset log_end) const;

  virtual bool may_stand(const Record& record, const Seat& seat, const Dossier& dossier) const;

  /// Queues cover only confirmed log. A master that appended any sooner would use the queue
  /// offsets in its inherited tail again.
  virtual bool may_lead(LogOffset confirmed_end, LogOffset inherited_end) const;

  // Following.

  virtual bool may_follow(Epoch epoch, const History& own) const;

  /// How much of a replica's log is its master's too, by their epochs. Never by what the replica
  /// knows to be confirmed, which trails what is. Yields nothing if only the bytes can tell.
  virtual std::optional<LogOffset> shared_end(const History& own, const LogView& log,
                                              const History& masters) const;

  /// Cuts the log, and only then saves the master's history, which would vouch for the cut bytes
  /// if a crash brought them back.
  virtual void realign(Host& host, LogOffset shared_end, const Dossier& dossier) const;
};

}  // namespace ramjet::election
