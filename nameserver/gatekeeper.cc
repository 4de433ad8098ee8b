#include "nameserver/gatekeeper.h"

#include <algorithm>

#include "protocol/code_names.h"
#include "protocol/signature.h"

namespace ramjet::nameserver {
namespace {

bool is_look_up(protocol::RequestCode code) {
  using enum protocol::RequestCode;
  constexpr std::array look_ups{get_route_info_by_topic,
                                get_broker_cluster_info,
                                get_broker_member_group,
                                get_kv_config,
                                get_kv_list_by_namespace,
                                get_all_topic_list_from_nameserver,
                                get_topics_by_cluster,
                                get_system_topic_list_from_ns,
                                get_unit_topic_list,
                                get_has_unit_sub_topic_list,
                                get_has_unit_sub_ununit_topic_list};
  return std::ranges::count(look_ups, code) > 0;
}

}  // namespace

Result<protocol::SharedClearance> Gatekeeper::admit(const protocol::Frame& request,
                                                    const SocketAddress& client) {
  if (is_look_up(request.header.request_code())) return nullptr;
  const std::string_view user = request.header.find(protocol::user_field);
  if (protocol::is_signed_with(request, credentials_.secret) && user == credentials_.user) {
    return nullptr;
  }
  return protocol::Attempt{user, client, name_of(request.header.request_code())}.refuse_stranger(
      user == credentials_.user);
}

}  // namespace ramjet::nameserver
