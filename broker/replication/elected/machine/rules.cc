#include "broker/replication/elected/machine/rules.h"

#include <algorithm>

namespace ramjet::election {

bool Rules::is_enough(std::size_t members, const Settings& settings) const {
  return members >= settings.min_in_sync;
}

LogOffset Rules::held_by_all(std::span<const Peer> peers, LogOffset log_end) const {
  for (const Peer& peer : peers) {
    if (peer.is_awaited()) log_end = std::min(log_end, peer.acked.log_end);
  }
  return log_end;
}

bool Rules::holds_all(const Peer& peer, LogOffset confirmed_end, LogOffset inherited_end) const {
  return peer.acked.log_end >= std::max(confirmed_end, inherited_end);
}

Instant Rules::undisputed_until(std::span<const Peer> peers) const {
  Instant deadline = Instant::max();
  for (const Peer& peer : peers) {
    if (peer.is_member || peer.is_proposed) deadline = std::min(deadline, peer.promised_until);
  }
  return deadline;
}

bool Rules::may_have_lost(const Dossier& dossier, std::string_view boot, LogOffset log_end) const {
  const bool lost_its_memory =
      !dossier.unsynced_in_boot.empty() && dossier.unsynced_in_boot != boot;
  return dossier.is_in_doubt || lost_its_memory || log_end < dossier.stopped_at;
}

bool Rules::may_stand(const Record& record, const Seat& seat, const Dossier& dossier) const {
  return record.seats(seat) && !dossier.is_in_doubt && may_follow(record.epoch, dossier.history);
}

bool Rules::may_lead(LogOffset confirmed_end, LogOffset inherited_end) const {
  return confirmed_end >= inherited_end;
}

bool Rules::may_follow(Epoch epoch, const History& own) const {
  return epoch.number > own.last().number || epoch == own.last();
}

std::optional<LogOffset> Rules::shared_end(const History& own, const LogView& log,
                                           const History& masters) const {
  if (log.start == log.end) return log.end;
  const auto parting = own.parting_from(masters);
  return parting ? std::optional(std::min(*parting, log.end)) : std::nullopt;
}

void Rules::realign(Host& host, LogOffset shared_end, const Dossier& dossier) const {
  if (shared_end < host.log().end) host.truncate(shared_end);
  host.save(dossier);
}

}  // namespace ramjet::election
