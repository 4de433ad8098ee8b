#include "broker/replication/elected/machine/master.h"

#include <fmt/core.h>

// The master and its broker. Its links are in master_links.cc, and its set is in master_set.cc.

namespace ramjet::election {
namespace {

/// A replica that must cut its log first may be silent for long.
constexpr int hang_up_ticks = 5 * failover_ticks;

constexpr std::string_view too_few = "too few of the group's brokers are in sync";
constexpr std::string_view handing_over = "the master is handing over to another broker";

}  // namespace

Master::Master(Context& context) : context_(context) {
  adopt(*context_.record());
  host_.grant_promotion(record_.epoch);
  advance();
}

void Master::on_tick() {
  beat_ = host_.now();
  has_etcd_failed_this_tick_ = false;
  for (Peer& peer : peers_) {
    if (peer.late_ticks <= failover_ticks) ++peer.late_ticks;
    if (peer.is_linked() && ++peer.link.silent_ticks > hang_up_ticks) unlink(peer);
    if (peer.is_missing()) peer.is_joining = false;
  }
  std::erase_if(peers_, [](const Peer& peer) { return !peer.is_linked() && !peer.is_awaited(); });
  if (handover_ && ++handover_->ticks > failover_ticks) end_handover();

  review_set();
  if (is_short_handed() || handover_) {
    context_.read_record();
  }
  advance();
  if (is_leading_ && is_stalled()) host_.dismiss_sends(too_few);
}

void Master::on_log_progress() { advance(); }

void Master::on_leading() {
  is_leading_ = true;
  advance();
}

void Master::advance() {
  if (is_finished_) return;
  const Rules& rules = context_.rules;
  if (rules.is_enough(record_.in_sync.size(), context_.settings)) {
    const LogView log = host_.log();
    const LogOffset held = rules.held_by_all(peers_, log.end);
    if (held > log.confirmed_end) host_.confirm(held);
  }
  if (!has_led_ && rules.may_lead(host_.log().confirmed_end, inherited_end_)) {
    has_led_ = true;
    host_.lead(record_.epoch);
  }
  for (Peer& peer : peers_) ship(peer);
  if (handover_) advance_handover();
  gate_appends();
}

void Master::renew_lease() { host_.stay_undisputed_until(context_.rules.undisputed_until(peers_)); }

void Master::gate_appends() {
  if (!is_leading_) return;
  const std::string_view reason = handover_ ? handing_over : is_stalled() ? too_few : "";
  if (reason == refusal_) return;
  refusal_ = reason;
  host_.refuse_appends(reason);
}

void Master::retire() {
  is_retiring_ = true;
  if (handover_) return;
  if (!is_leading_ || is_stalled()) {
    is_finished_ = true;
    return;
  }
  const Peer* best = nullptr;
  for (const Peer& peer : peers_) {
    if (!peer.is_member || !peer.acked.is_ready || !is_fit(peer)) continue;
    if (best == nullptr || peer.acked.log_end > best->acked.log_end) best = &peer;
  }
  begin_handover(best != nullptr ? best->link.id : LinkId::none);
}

void Master::consider_handover(Peer& peer) {
  if (handover_ && handover_->successor == peer.link.id) return;
  std::string_view objection;
  if (!peer.is_member || !peer.acked.is_ready) objection = "this broker is not in sync yet";
  if (!is_leading_) objection = "the master has not finished taking over";
  if (is_stalled()) objection = too_few;
  if (handover_) objection = handing_over;
  if (objection.empty()) return begin_handover(peer.link.id);
  host_.send(peer.link.id, Refusal{std::string(objection)});
}

void Master::begin_handover(LinkId successor) {
  refusal_ = handing_over;
  handover_ = {.successor = successor, .final_end = host_.refuse_appends(refusal_)};
  advance_handover();
}

void Master::advance_handover() {
  if (handover_->is_offered || host_.log().confirmed_end < handover_->final_end) return;
  Peer* successor = peer_on(handover_->successor);
  if (successor == nullptr) {
    return handover_->successor == LinkId::none ? end_handover() : lose_successor();
  }

  successor->promised_until = Instant::min();
  successor->released_at = beat_;
  renew_lease();
  handover_->is_offered = true;
  host_.send(successor->link.id, Offer{handover_->final_end});
  host_.note(fmt::format("handing over to member {}", successor->seat.id));
}

void Master::lose_successor() {
  handover_.reset();
  if (is_retiring_) retire();
}

/// It is safe to go on even if the successor has won unseen, since that will acknowledge no more.
void Master::end_handover() {
  if (handover_->is_offered) host_.note("the successor has not taken over");
  handover_.reset();
  if (is_retiring_) is_finished_ = true;
}

std::string Master::trouble() const {
  if (is_record_lost_) {
    return "etcd has lost the group's record, so there is no failover: run `ramjet cluster "
           "promote` for this broker to write it again";
  }
  if (!is_stalled()) return {};
  for (const Peer& peer : peers_) {
    if (!peer.is_awaited() || peer.late_ticks <= failover_ticks) continue;
    return fmt::format(
        "no send is acknowledged, because member {} does not keep up and cannot be removed from "
        "the in-sync set: start it or another member, and see that etcd answers",
        peer.seat.id);
  }
  return fmt::format(
      "no send is acknowledged until {} brokers are in sync (replication.min_in_sync), and the set "
      "has only {}: start the other members",
      context_.settings.min_in_sync, record_.in_sync.size());
}

}  // namespace ramjet::election
