#include "broker/registration/registration.h"

#include <algorithm>

namespace ramjet::broker {

Registration::Registration(const Options& options, const Endpoint& advertised, Catalog& catalog) {
  for (const Endpoint& name_server : options.nameservers) {
    links_.emplace_back(options, advertised, catalog.tables(), name_server, link_settled_);
  }
  catalog.on_topic_changed([this](const std::string& topic) {
    for (NameServerLink& link : links_) link.note_change(topic);
  });
}

void Registration::start() {
  for (NameServerLink& link : links_) running_.spawn(link.run());
}

Task<void> Registration::settle() {
  const Instant deadline = now() + 1s;
  while (!is_stopped_ && !std::ranges::all_of(links_, &NameServerLink::is_settled)) {
    if (!co_await link_settled_.wait_until(deadline)) break;
  }
}

void Registration::tell_all_again() {
  for (NameServerLink& link : links_) link.note_change_to_all();
}

void Registration::lead(std::int64_t epoch) {
  for (NameServerLink& link : links_) link.lead(epoch);
}

Task<std::optional<MasterAddress>> Registration::find_master() {
  if (links_.empty()) co_return std::nullopt;
  const Instant asked = now();
  for (NameServerLink& link : links_) link.ask_for_master(asked);

  const auto is_done = [asked](const NameServerLink& link) { return link.has_answered(asked); };
  const NameServerLink& preferred =
      *std::next(links_.begin(), static_cast<std::ptrdiff_t>(searches_++ % links_.size()));
  while (!is_stopped_ && !preferred.master_since(asked) && !std::ranges::all_of(links_, is_done)) {
    if (!co_await link_settled_.wait_until(asked + 1s)) break;
  }
  auto master = preferred.master_since(asked);
  for (auto next = links_.begin(); !master && next != links_.end(); ++next) {
    master = next->master_since(asked);
  }
  co_return master;
}

Task<void> Registration::stop() {
  is_stopped_ = true;
  link_settled_.notify_all();
  for (NameServerLink& link : links_) link.stop();
  co_await running_.drain();
}

}  // namespace ramjet::broker
