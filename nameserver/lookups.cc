#include "nameserver/lookups.h"

#include "protocol/text.h"

namespace ramjet::nameserver {
namespace {

using protocol::BodyResponse;

// The bits of a topic's sys_flag.
constexpr std::int32_t unit = 0x1;
constexpr std::int32_t unit_subscribed = 0x2;

}  // namespace

Lookups::Lookups(protocol::Router& router, const RouteTable& routes, const Settings& settings,
                 const bool& order_topics)
    : routes_(routes), settings_(settings), order_topics_(order_topics) {
  router.add<protocol::GetRouteRequest>(*this);
  router.add<protocol::GetClusterInfoRequest>(*this);
  router.add<protocol::GetMemberGroupRequest>(*this);
  router.add<protocol::ListTopicsRequest>(*this);
  router.add<protocol::ListClusterTopicsRequest>(*this);
  router.add<protocol::ListSystemTopicsRequest>(*this);
  router.add<protocol::ListUnitTopicsRequest>(*this);
  router.add<protocol::ListUnitSubscribedTopicsRequest>(*this);
  router.add<protocol::ListUnitSubscribedNonUnitTopicsRequest>(*this);
}

Lookups::Answer Lookups::handle(const protocol::Caller& caller,
                                const protocol::GetRouteRequest& request) const {
  auto route = routes_.route(request.topic, request.zone_mode.value_or(false) ? request.zone : "");
  if (!route) {
    return fail(protocol::ResponseCode::topic_not_exist, "no live broker has the topic {}",
                protocol::excerpt(request.topic));
  }
  if (order_topics_) {
    if (const std::string* queues = settings_.find(order_topic_space, request.topic)) {
      route->order_topic_conf = *queues;
    }
  }
  const bool standard_json =
      request.standard_json_only || caller.version() >= protocol::first_standard_json_version;
  return BodyResponse{to_json(*route, standard_json)};
}

Lookups::Answer Lookups::handle(const protocol::GetClusterInfoRequest&) const {
  return BodyResponse{to_json(routes_.cluster_info())};
}

Lookups::Answer Lookups::handle(const protocol::GetMemberGroupRequest& request) const {
  return BodyResponse{to_json(protocol::MemberGroup{request.cluster, request.broker_name,
                                                    routes_.addresses_of(request.broker_name)})};
}

Lookups::Answer Lookups::handle(const protocol::ListTopicsRequest&) const { return list({}); }

Lookups::Answer Lookups::handle(const protocol::ListClusterTopicsRequest& request) const {
  return list({.cluster = request.cluster});
}

Lookups::Answer Lookups::handle(const protocol::ListSystemTopicsRequest&) const {
  return BodyResponse{to_json(routes_.system_topics())};
}

Lookups::Answer Lookups::handle(const protocol::ListUnitTopicsRequest&) const {
  return list({.flags_set = unit});
}

Lookups::Answer Lookups::handle(const protocol::ListUnitSubscribedTopicsRequest&) const {
  return list({.flags_set = unit_subscribed});
}

Lookups::Answer Lookups::handle(const protocol::ListUnitSubscribedNonUnitTopicsRequest&) const {
  return list({.flags_set = unit_subscribed, .flags_clear = unit});
}

Lookups::Answer Lookups::list(const RouteTable::TopicQuery& query) const {
  return BodyResponse{to_json(routes_.topics(query))};
}

}  // namespace ramjet::nameserver
