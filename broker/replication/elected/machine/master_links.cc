#include <fmt/core.h>

#include <algorithm>

#include "broker/replication/elected/machine/master.h"

namespace ramjet::election {

Peer* Master::peer_on(LinkId link) {
  for (Peer& peer : peers_) {
    if (peer.is_linked() && peer.link.id == link) return &peer;
  }
  return nullptr;
}

Peer& Master::peer_in(const Seat& seat) {
  for (Peer& peer : peers_) {
    if (peer.seat.is(seat)) return peer;
  }
  peers_.push_back({.seat = seat, .goal = host_.log().end});
  return peers_.back();
}

void Master::on_message(LinkId link, const Message& message) {
  Peer* peer = peer_on(link);
  if (peer == nullptr) {
    const auto* hello = std::get_if<Hello>(&message);
    return hello != nullptr ? greet(link, *hello) : host_.hang_up(link);
  }

  if (std::holds_alternative<Refusal>(message)) {
    const bool was_successor = handover_ && handover_->successor == link;
    on_link_lost(link);
    if (was_successor && handover_) lose_successor();
    return advance();
  }

  peer->link.silent_ticks = 0;
  bool makes_sense = std::holds_alternative<AskHandover>(message);
  if (makes_sense) consider_handover(*peer);
  if (const auto* fetch = std::get_if<Fetch>(&message)) makes_sense = accept(*peer, *fetch);
  if (const auto* ack = std::get_if<Ack>(&message)) makes_sense = accept(*peer, *ack);
  if (!makes_sense) {
    host_.note(fmt::format("hanging up on member {}, which makes no sense", peer->seat.id));
    unlink(*peer);
  }
  if (!peer->is_member && is_fit(*peer)) review_set();
  advance();
}

void Master::greet(LinkId link, const Hello& hello) {
  if (std::string objection = objection_to(hello); !objection.empty()) {
    host_.send(link, Refusal{std::move(objection)});
    return host_.hang_up(link);
  }
  for (Peer& peer : peers_) {
    if (peer.is_linked() && peer.seat.clashes_with(hello.seat)) unlink(peer);
  }

  Peer& peer = peer_in(hello.seat);
  peer.seat = hello.seat;
  peer.link = {.id = link,
               .patience = std::min(hello.patience, context_.settings.failover_timeout)};
  peer.has_hung_up = false;
  peer.acked = Peer().acked;
  const LogView log = host_.log();
  host_.send(link, Welcome{context_.dossier.history, log.start, log.end});
}

std::string Master::objection_to(const Hello& hello) const {
  const Settings& settings = context_.settings;
  if (hello.group != settings.group) return fmt::format("it is the master of {}", settings.group);
  if (hello.segment_size != settings.segment_size) {
    return fmt::format("store.segment_size is {} there, and must be the same in the whole group",
                       settings.segment_size);
  }

  const Seat* rival = context_.seat.clashes_with(hello.seat) ? &context_.seat : nullptr;
  bool is_known = false;
  for (const Peer& peer : peers_) {
    if (peer.seat.is(hello.seat)) {
      is_known = true;
    } else if (peer.seat.clashes_with(hello.seat) && !record_.seats(hello.seat) &&
               peer.is_linked() && peer.link.silent_ticks <= failover_ticks) {
      rival = &peer.seat;
    }
  }
  if (rival != nullptr) {
    return fmt::format("the broker at {}:{} is member {} already: give each its own broker.id",
                       rival->address.host, rival->address.client_port, rival->id);
  }
  if (!is_known && peers_.size() + 1 >= Record::max_members) {
    return fmt::format("a group has at most {} members", Record::max_members);
  }
  return {};
}

bool Master::accept(Peer& peer, const Fetch& fetch) {
  if (peer.link.sent_end || fetch.from < 0 || fetch.from > host_.log().end) return false;
  peer.link.sent_end = fetch.from;
  return true;
}

bool Master::accept(Peer& peer, const Ack& ack) {
  const Peer::Link& link = peer.link;
  if (!link.sent_end || ack.log_end > *link.sent_end || ack.log_end < peer.acked.log_end ||
      ack.beat > link.sent_beat) {
    return false;
  }

  if (ack.beat > std::max(peer.acked.beat, peer.released_at)) {
    // A tenth is left for clocks that run at different rates.
    peer.promised_until = ack.beat + link.patience * 9 / 10;
    renew_lease();
  }
  if (ack.log_end >= peer.goal) {
    if (ack.is_ready && peer.keeps_pace()) peer.is_joining = true;
    peer.goal = host_.log().end;
    peer.late_ticks = 0;
  }
  peer.acked = ack;
  return true;
}

void Master::ship(Peer& peer) {
  Peer::Link& link = peer.link;
  if (!link.sent_end || link.is_shipping) return;
  const LogView log = host_.log();
  const std::int64_t bytes = std::min(log.end - *link.sent_end, context_.settings.frame_bytes);
  if (bytes == 0 && link.sent_beat == beat_) return;

  host_.ship(link.id, {*link.sent_end, log.confirmed_end, beat_, is_short_handed()}, bytes);
  *link.sent_end += bytes;
  link.sent_beat = beat_;
  link.is_shipping = true;
}

void Master::on_shipped(LinkId link) {
  Peer* peer = peer_on(link);
  if (peer == nullptr) return;
  peer->link.is_shipping = false;
  ship(*peer);
}

void Master::on_link_lost(LinkId link) {
  Peer* peer = peer_on(link);
  if (peer == nullptr) return;
  unlink(*peer);
  if (peer->is_member) context_.read_record();
  advance();
}

/// What it has acknowledged stays true.
void Master::unlink(Peer& peer) {
  host_.hang_up(peer.link.id);
  peer.link = {};
  peer.has_hung_up = true;
  peer.is_joining = false;
}

void Master::hang_up_all() {
  for (Peer& peer : peers_) {
    if (peer.is_linked()) unlink(peer);
  }
}

}  // namespace ramjet::election
