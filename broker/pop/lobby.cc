#include "broker/pop/lobby.h"

namespace ramjet::broker::pop {

Lobby::Waiter::Waiter(Lobby& lobby, const Audience& audience, Errand errand, Patron patron)
    : lobby_(lobby), audience_(audience), errand_(errand), patron_(patron) {
  Room& room = lobby.rooms_[door_of(audience, errand)];
  room.unwoken.push_back(in_room_);
  lobby.patrons_[patron].push_back(of_patron_);
  ++room.size;
  ++lobby.size_;
}

Lobby::Waiter::~Waiter() {
  in_room_.unlink();
  of_patron_.unlink();
  const auto room = lobby_.rooms_.find(door_of(audience_, errand_));
  if (--room->second.size == 0) lobby_.rooms_.erase(room);
  if (lobby_.patrons_.at(patron_).empty()) lobby_.patrons_.erase(patron_);
  --lobby_.size_;
  for (const auto index : {news_, errand_ == Errand::take ? acted_on_ : std::nullopt}) {
    if (index) lobby_.wake_one({audience_.topic, audience_.group, *index}, errand_);
  }
}

Task<bool> Lobby::Waiter::wait_until(Instant deadline) {
  if (!news_ && !is_dismissed_) co_await woken_.wait_until(deadline);
  if (!news_ || is_dismissed_ || now() >= deadline) co_return false;
  acted_on_ = std::exchange(news_, std::nullopt);
  lobby_.rooms_.at(door_of(audience_, errand_)).unwoken.push_back(in_room_);
  co_return true;
}

void Lobby::Waiter::wake(std::int32_t index) {
  in_room_.unlink();
  news_ = index;
  woken_.notify_all();
}

Lobby::Lobby(PerCore<Lobby>& all, store::QueueShard& queues, CatalogView& catalog) : all_(all) {
  queues.on_arrival([this](store::QueueId queue) {
    if (listeners_.empty()) return;
    auto told = listeners_.extract(queue);
    if (told.empty()) return;
    for (auto& [group, audience] : told.mapped()) announce(std::move(audience));
  });
  // It may have more queues now, or no longer be readable.
  catalog.on_topic_put([this](store::TopicId topic) { wake_all(topic); });
  catalog.on_topic_deleted([this](store::TopicId topic) {
    wake_all(topic);
    absl::erase_if(listeners_, [topic](const auto& one) { return one.first.topic == topic; });
  });
}

void Lobby::listen(store::QueueId queue, store::TopicId topic, const std::string& group,
                   std::int32_t index) {
  auto& groups = listeners_[queue];
  if (!groups.contains(group)) groups.emplace(group, Audience{topic, group, index});
}

void Lobby::announce(Audience audience) {
  const CoreId home = home_of(audience.topic);
  post_to(home, [&lobby = all_.of(home), audience = std::move(audience)] {
    if (lobby.size_ == 0) return;
    lobby.wake_one(audience, Errand::take);
    lobby.wake_one(audience, Errand::look);
  });
}

std::size_t Lobby::count(const Audience& audience, Errand errand) const {
  const auto room = rooms_.find(door_of(audience, errand));
  return room != rooms_.end() ? room->second.size : 0;
}

bool Lobby::has_room(const Audience& audience, Errand errand) const {
  return size_ < max_in_all && count(audience, errand) < max_in_room;
}

void Lobby::dismiss(Patron gone) {
  const auto waiters = patrons_.find(gone);
  if (waiters == patrons_.end()) return;
  waiters->second.for_each([](Waiter& waiter) {
    waiter.is_dismissed_ = true;
    waiter.woken_.notify_all();
  });
}

/// If all have news already, each will look at this queue too.
void Lobby::wake_one(const Audience& audience, Errand errand) {
  const auto wakes_in = [&](Room& room) {
    if (room.unwoken.empty()) return false;
    room.unwoken.front().wake(audience.index);
    return true;
  };
  const auto own = rooms_.find(door_of(audience, errand));
  if (own != rooms_.end() && wakes_in(own->second)) return;
  const std::int32_t last = audience.index < 0 ? INT32_MAX : -1;
  const auto end = rooms_.upper_bound({audience.topic, audience.group, errand, last});
  auto room = rooms_.lower_bound({audience.topic, audience.group, errand, -1});
  while (room != end && !wakes_in(room->second)) ++room;
}

void Lobby::wake_all(store::TopicId topic) {
  for (auto room = rooms_.lower_bound({topic, "", Errand::take, -1});
       room != rooms_.end() && std::get<store::TopicId>(room->first) == topic; ++room) {
    room->second.unwoken.for_each([](Waiter& waiter) { waiter.wake(waiter.audience_.index); });
  }
}

}  // namespace ramjet::broker::pop
