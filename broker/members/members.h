#pragma once

#include <map>
#include <string>
#include <utility>

#include "broker/catalog/catalog.h"
#include "broker/members/view.h"
#include "protocol/server.h"
#include "runtime/cross_core.h"
#include "runtime/intrusive_list.h"
#include "runtime/timer.h"

namespace ramjet::broker {

/// Who is in which consumer group. Membership belongs to a connection, and ends when that closes,
/// unregisters or stops beating. Each change reaches every core's view, and then the group's
/// members are told to rebalance. All but view() is for the catalog's core. Await stop() at the
/// end.
class Members {
 public:
  Members(Duration timeout, Catalog& catalog, protocol::Server& server)
      : timeout_(timeout), catalog_(catalog), server_(server) {}

  const MemberView& view() { return views_.local(); }

  /// Adds or renews a member. One that has not changed costs no other core anything.
  Task<void> beat(protocol::ConnectionId connection, std::string group, Member member);

  Task<void> leave(protocol::ConnectionId connection, std::string group);
  void leave_all(protocol::ConnectionId connection);

  Task<void> stop();

 private:
  using Key = std::pair<protocol::ConnectionId, std::string>;

  struct Lease {
    Key key;
    std::shared_ptr<const Member> member;
    Instant expiry;
    ListLink<Lease> link{this};
  };

  void expire_leases();
  Task<void> publish(Key key, std::shared_ptr<const Member> member, bool rebalance);
  void ask_to_rebalance(const std::string& group);

  const Duration timeout_;
  Catalog& catalog_;
  protocol::Server& server_;
  PerCore<MemberView> views_;

  IntrusiveList<Lease> by_expiry_;
  std::map<Key, Lease> leases_;
  Timer expiry_timer_{[this] { expire_leases(); }};
  Gate leaving_;
};

}  // namespace ramjet::broker
