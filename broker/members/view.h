#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "broker/members/member.h"
#include "protocol/connection.h"

namespace ramjet::broker {

/// One core's copy of who is in which consumer group. What it yields lasts until the caller awaits
/// anything.
class MemberView {
 public:
  using Group = std::map<protocol::ConnectionId, std::shared_ptr<const Member>>;

  const std::map<std::string, Group, std::less<>>& groups() const { return groups_; }

  /// Null if it has no member.
  const Group* find_group(std::string_view name) const;

  /// The member whose subscription a request on this connection follows: the connection's own. A
  /// client that has reconnected may pull before its heartbeat, and then gets the member with the
  /// newest subscription to the topic. Null if there is neither.
  const Member* member_for(std::string_view group, protocol::ConnectionId connection,
                           std::string_view topic) const;

  /// A null member leaves.
  void apply(const std::string& group, protocol::ConnectionId connection,
             std::shared_ptr<const Member> member);

 private:
  std::map<std::string, Group, std::less<>> groups_;
};

}  // namespace ramjet::broker
