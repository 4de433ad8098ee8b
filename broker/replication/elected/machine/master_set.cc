#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "broker/replication/elected/machine/master.h"

namespace ramjet::election {
namespace {

/// For this long after an Offer, the master asks etcd without pause whether it has been taken: the
/// other replicas look for the successor only once it hangs up.
constexpr int eager_ticks = 2;

}  // namespace

/// Whether the set could rely on it.
bool Master::is_fit(const Peer& peer) const {
  return peer.keeps_pace() && (peer.is_member || peer.acked.is_ready) &&
         context_.rules.holds_all(peer, host_.log().confirmed_end, inherited_end_);
}

bool Master::is_short_handed() const {
  return std::ranges::any_of(
      peers_, [](const Peer& peer) { return peer.is_awaited() && peer.is_missing(); });
}

bool Master::is_stalled() const {
  return !context_.rules.is_enough(record_.in_sync.size(), context_.settings) ||
         std::ranges::any_of(peers_, [](const Peer& peer) {
           return peer.is_awaited() && peer.late_ticks > failover_ticks;
         });
}

/// A missing member goes only if enough fit ones remain. While the master cannot acknowledge
/// anyway, each member that stays is one more that could succeed it.
std::vector<Seat> Master::wanted_set() const {
  std::vector<Seat> set{context_.seat};
  for (const Peer& peer : peers_) {
    if (is_fit(peer)) set.push_back(peer.seat);
  }
  const bool can_spare = context_.rules.is_enough(set.size(), context_.settings);
  for (const Peer& peer : peers_) {
    const auto clashes = [&peer](const Seat& seat) { return seat.clashes_with(peer.seat); };
    const bool stays = peer.is_member && !(can_spare && peer.is_missing());
    if (stays && std::ranges::none_of(set, clashes)) set.push_back(peer.seat);
  }
  std::ranges::sort(set.begin() + 1, set.end(), {}, &Seat::id);

  const bool shrinks = set.size() < record_.in_sync.size();
  return shrinks && !can_spare ? record_.in_sync : set;
}

/// Each swap follows a reading. A swap that gets no answer binds the master until etcd is back, so
/// it had better not be sent to an etcd that is down.
void Master::review_set() {
  if (context_.awaits_etcd || has_etcd_failed_this_tick_ || is_record_lost_) return;
  if (unsettled_swap_ || wanted_set() != record_.in_sync) context_.read_record();
}

void Master::on_reading(bool is_answer) {
  if (!is_answer) {
    has_etcd_failed_this_tick_ = true;
    if (std::exchange(wish_, {})) host_.refuse_promotion("etcd does not answer");
    return;
  }
  const Record* found = context_.record();
  is_record_lost_ = found == nullptr || found->epoch.number < record_.epoch.number;
  if (is_record_lost_) {
    if (wish_) restore_record();
    return;
  }
  if (found->epoch != record_.epoch) {
    host_.note(fmt::format("member {} has taken over, in epoch {}", found->master().id,
                           found->epoch.number));
    is_finished_ = true;
    return;
  }

  if (std::exchange(wish_, {})) host_.grant_promotion(record_.epoch);

  // A swap can land only while the record is at its revision, so only another revision settles it.
  if (unsettled_swap_ != context_.known->revision) adopt(*found);
  if (handover_ && handover_->is_offered) {
    if (handover_->ticks <= eager_ticks && peer_on(handover_->successor) == nullptr) {
      context_.read_record();
    }
  } else if (std::vector<Seat> set = wanted_set(); unsettled_swap_ || set != record_.in_sync) {
    propose(std::move(set));
  }
  advance();
}

void Master::propose(std::vector<Seat> set) {
  const Record next{record_.epoch, std::move(set)};
  for (Peer& peer : peers_) peer.is_proposed |= next.seats(peer.seat);
  renew_lease();
  unsettled_swap_ = context_.known->revision;
  context_.swap_record(next);
}

void Master::adopt(const Record& record) {
  if (record != record_) {
    host_.note(fmt::format("master in epoch {}; in sync: {}", record.epoch.number, record.ids()));
  }
  record_ = record;
  unsettled_swap_.reset();
  for (const Seat& seat : record_.in_sync) {
    if (!seat.is(context_.seat)) peer_in(seat);
  }
  for (Peer& peer : peers_) {
    peer.is_member = record_.seats(peer.seat);
    peer.is_proposed = false;
  }
  renew_lease();
}

void Master::promote(bool accepts_loss) {
  wish_ = {.accepts_loss = accepts_loss};
  context_.read_record();
}

void Master::restore_record() {
  if (wish_->accepts_loss || host_.now() < context_.rules.undisputed_until(peers_)) {
    return context_.swap_record(record_);
  }
  wish_.reset();
  host_.warn_of_loss(
      "etcd has lost the group's record, and this master does not hear all of its in-sync set. If "
      "one of those has taken over, what that has acknowledged would be lost");
}

}  // namespace ramjet::election
