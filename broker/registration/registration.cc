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

Task<void> Registration::stop() {
  is_stopped_ = true;
  link_settled_.notify_all();
  for (NameServerLink& link : links_) link.stop();
  co_await running_.drain();
}

}  // namespace ramjet::broker
