#include "broker/consume/waiters.h"

namespace ramjet::broker {
namespace {

template <typename Lists, typename Key>
void leave(Lists& lists, const Key& key, ListLink<Waiters::Waiter>& link) {
  link.unlink();
  if (const auto list = lists.find(key); list->second.empty()) lists.erase(list);
}

}  // namespace

Waiters::Waiter::Waiter(Waiters& all, store::QueueId queue, std::string_view group,
                        protocol::ConnectionId connection)
    : all_(all), queue_(queue), group_(group), connection_(connection) {
  all.by_queue_[queue].push_back(in_queue_);
  all.by_connection_[connection].push_back(in_connection_);
  ++all.size_;
}

Waiters::Waiter::~Waiter() {
  leave(all_.by_queue_, queue_, in_queue_);
  leave(all_.by_connection_, connection_, in_connection_);
  --all_.size_;
}

void Waiters::wake(store::QueueId queue) {
  const auto found = by_queue_.find(queue);
  if (found == by_queue_.end()) return;
  found->second.for_each([](Waiter& waiter) { waiter.woken_.notify_all(); });
}

std::multiset<protocol::ConnectionId> Waiters::wake_group(store::QueueId queue,
                                                          std::string_view group) {
  std::multiset<protocol::ConnectionId> connections;
  const auto found = by_queue_.find(queue);
  if (found == by_queue_.end()) return connections;
  found->second.for_each([&](Waiter& waiter) {
    if (waiter.group_ != group || waiter.dismissed_) return;
    connections.insert(waiter.connection_);
    waiter.woken_.notify_all();
  });
  return connections;
}

void Waiters::dismiss_connection(protocol::ConnectionId connection) {
  const auto found = by_connection_.find(connection);
  if (found != by_connection_.end()) found->second.for_each(dismiss);
}

void Waiters::dismiss_topic(store::TopicId topic) {
  for (auto& [queue, waiters] : by_queue_) {
    if (queue.topic == topic) waiters.for_each(dismiss);
  }
}

void Waiters::dismiss(Waiter& waiter) {
  waiter.dismissed_ = true;
  waiter.woken_.notify_all();
}

}  // namespace ramjet::broker
