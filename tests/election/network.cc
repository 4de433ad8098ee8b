#include "tests/election/network.h"

namespace ramjet::election {

LinkId Network::dial(int from, int to) {
  ends_.push_back({.machine = from, .state = State::open});
  ends_.push_back({.machine = to});
  return LinkId{ends_.size() - 2};
}

void Network::send(LinkId from, const Message& message, std::string bytes) {
  if (is_open(from)) post(other(from), {.message = message, .bytes = std::move(bytes)});
}

void Network::hang_up(LinkId link) {
  if (!is_open(link)) return;
  end_of(link).state = State::closed;
  post(other(link), {});
}

bool Network::is_working(LinkId link) {
  const int here = end_of(link).machine;
  const int there = end_of(other(link)).machine;
  return is_open(link) && is_open(other(link)) && ports_[there]->is_attentive() &&
         !is_cut_[here][there] && !is_cut_[there][here];
}

void Network::close_all_of(int machine, bool tells_peers) {
  for (std::size_t index = 2; index < ends_.size(); ++index) {
    const LinkId link{index};
    if (ends_[index].machine != machine || !is_open(link)) continue;
    if (timeline_.random.one_in(2)) end_of(other(link)).inbound.clear();
    if (tells_peers) hang_up(link);
    ends_[index].state = State::closed;
  }
}

void Network::reset_one() {
  for (std::size_t index = ends_.size() - 2; index >= 2; index -= 2) {
    if (!is_open(LinkId{index}) || timeline_.random.one_in(2)) continue;
    for (const LinkId link : {LinkId{index}, LinkId{index + 1}}) {
      end_of(link).inbound.clear();
      post(link, {});
    }
    return;
  }
}

void Network::heal() {
  is_cut_ = {};
  resume();
}

void Network::resume() {
  for (std::size_t index = 2; index < ends_.size(); ++index) flow(LinkId{index});
}

void Network::post(LinkId to, Packet packet) {
  ++packets;
  packet.due = timeline_.now() + extra_delay[end_of(to).machine];
  end_of(to).inbound.push_back(std::move(packet));
  flow(to);
}

void Network::flow(LinkId to) {
  End& end = end_of(to);
  if (end.is_flowing || end.inbound.empty()) return;
  end.is_flowing = true;
  timeline_.after(timeline_.random.up_to(longest_delay), [this, to] { deliver(to); });
}

/// Hands over the first packet, and some of those behind it.
void Network::deliver(LinkId to) {
  End& end = end_of(to);
  Port& port = *ports_[end.machine];
  end.is_flowing = false;
  if (is_cut_[end_of(other(to)).machine][end.machine]) return;
  while (!end.inbound.empty() && port.is_attentive()) {
    if (end.inbound.front().due > timeline_.now()) return flow(to);
    Packet packet = std::move(end.inbound.front());
    end.inbound.pop_front();
    if (end.state == State::unaccepted) {
      end.state = port.is_listening() ? State::open : State::closed;
    }

    if (end.state == State::closed) {
      if (packet.message) post(other(to), {});
    } else if (packet.message) {
      if (auto* data = std::get_if<Data>(&*packet.message)) data->bytes = packet.bytes;
      port.receive(to, *packet.message);
    } else {
      end.state = State::closed;
      port.lose(to);
    }
    if (timeline_.random.one_in(4)) return flow(to);
  }
}

}  // namespace ramjet::election
