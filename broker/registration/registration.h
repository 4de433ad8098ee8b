#pragma once

#include <algorithm>
#include <list>

#include "broker/catalog/catalog.h"
#include "broker/registration/name_server_link.h"
#include "runtime/gate.h"

namespace ramjet::broker {

/// Keeps the broker registered with all of its name servers, each on its own, so that one that is
/// down delays no other. It is for the catalog's core. Await stop() at the end.
class Registration {
 public:
  Registration(const Options& options, const Endpoint& advertised, Catalog& catalog);

  void start();

  /// Resumes when the name servers that are up know all topics, or after a second.
  Task<void> settle();

  /// Call it when the broker's own permission has changed.
  void tell_all_again();

  /// Registers as the master from now on, in place of any with an earlier epoch.
  void lead(std::int64_t epoch);

  /// Asks the name servers, for a second at most. If they disagree, each has its turn.
  Task<std::optional<MasterAddress>> find_master();

  /// The name servers that took the last registration.
  std::int64_t reached() const {
    return std::ssize(links_) - std::ranges::count_if(links_, &NameServerLink::is_down);
  }

  /// Unregisters.
  Task<void> stop();

 private:
  std::list<NameServerLink> links_;
  Condition link_settled_;
  std::size_t searches_ = 0;
  bool is_stopped_ = false;
  Gate running_;
};

}  // namespace ramjet::broker
