#pragma once

#include "nameserver/route_table.h"
#include "nameserver/settings.h"
#include "protocol/messages/nameserver.h"
#include "protocol/router.h"

namespace ramjet::nameserver {

/// Serves the requests that only read routes. It must outlive the router's connections.
class Lookups {
 public:
  using Answer = Result<protocol::BodyResponse>;

  /// `order_topics` is the option of that name, which may change.
  Lookups(protocol::Router& router, const RouteTable& routes, const Settings& settings,
          const bool& order_topics);

  Answer handle(const protocol::Caller& caller, const protocol::GetRouteRequest& request) const;
  Answer handle(const protocol::GetClusterInfoRequest& request) const;
  Answer handle(const protocol::GetMemberGroupRequest& request) const;
  Answer handle(const protocol::ListTopicsRequest& request) const;
  Answer handle(const protocol::ListClusterTopicsRequest& request) const;
  Answer handle(const protocol::ListSystemTopicsRequest& request) const;
  Answer handle(const protocol::ListUnitTopicsRequest& request) const;
  Answer handle(const protocol::ListUnitSubscribedTopicsRequest& request) const;
  Answer handle(const protocol::ListUnitSubscribedNonUnitTopicsRequest& request) const;

 private:
  Answer list(const RouteTable::TopicQuery& query) const;

  const RouteTable& routes_;
  const Settings& settings_;
  const bool& order_topics_;
};

}  // namespace ramjet::nameserver
