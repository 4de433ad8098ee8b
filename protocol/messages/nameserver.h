#pragma once

#include "protocol/fields.h"
#include "protocol/messages/shapes.h"

namespace ramjet::protocol {

// What a name server answers. The bodies named here are in bodies/routes.h.

/// The answer is a Route.
struct GetRouteRequest {
  static constexpr RequestCode code = RequestCode::get_route_info_by_topic;
  using Response = BodyResponse;

  std::string topic;
  bool standard_json_only = false;
  /// In zone mode, the route keeps the brokers of `zone` and those with no master.
  std::optional<bool> zone_mode;
  std::string zone;

  static constexpr auto fields() {
    using Self = GetRouteRequest;
    return std::tuple{required("topic", &Self::topic),
                      defaulted("acceptStandardJsonOnly", &Self::standard_json_only),
                      defaulted("__ZONE_MODE", &Self::zone_mode),
                      defaulted("__ZONE_NAME", &Self::zone)};
  }
};

/// The answer is a ClusterInfo.
using GetClusterInfoRequest = BareRequest<RequestCode::get_broker_cluster_info>;

struct RegisterBrokerResponse {
  /// Both are for a slave whose master is alive.
  std::string master_address;
  std::string master_ha_address;
  /// The KeyValues of ORDER_TOPIC_CONFIG, if there are any.
  std::string body;

  static constexpr auto fields() {
    using Self = RegisterBrokerResponse;
    return std::tuple{defaulted("masterAddr", &Self::master_address),
                      defaulted("haServerAddr", &Self::master_ha_address)};
  }
};

struct RegisterBrokerRequest {
  static constexpr RequestCode code = RequestCode::register_broker;
  using Response = RegisterBrokerResponse;

  std::string cluster;
  std::string broker_name;
  std::string broker_address;
  /// 0 is the master.
  std::int64_t broker_id = 0;
  std::string ha_address;
  std::optional<std::int64_t> heartbeat_timeout_ms;
  /// Absent from brokers before 5.0.
  std::optional<bool> enable_acting_master;
  std::string zone;
  bool compressed = false;
  /// The masked_crc of the body as sent; 0 skips the check.
  std::int32_t body_crc = 0;
  /// See bodies/registration.h.
  std::string body;

  static constexpr auto fields() {
    using Self = RegisterBrokerRequest;
    return std::tuple{required("clusterName", &Self::cluster),
                      required("brokerName", &Self::broker_name),
                      required("brokerAddr", &Self::broker_address),
                      required("brokerId", &Self::broker_id),
                      defaulted("haServerAddr", &Self::ha_address),
                      defaulted("heartbeatTimeoutMillis", &Self::heartbeat_timeout_ms),
                      defaulted("enableActingMaster", &Self::enable_acting_master),
                      defaulted("__ZONE_NAME", &Self::zone),
                      defaulted("compressed", &Self::compressed),
                      defaulted("bodyCrc32", &Self::body_crc)};
  }
};

struct UnregisterBrokerRequest {
  static constexpr RequestCode code = RequestCode::unregister_broker;
  using Response = Empty;

  std::string cluster;
  std::string broker_name;
  std::string broker_address;
  std::int64_t broker_id = 0;

  static constexpr auto fields() {
    using Self = UnregisterBrokerRequest;
    return std::tuple{
        required("clusterName", &Self::cluster), required("brokerName", &Self::broker_name),
        required("brokerAddr", &Self::broker_address), defaulted("brokerId", &Self::broker_id)};
  }
};

struct QueryDataVersionResponse {
  bool changed = false;
  /// The name server's DataVersion of that broker, if it has one.
  std::string body;

  static constexpr auto fields() {
    using Self = QueryDataVersionResponse;
    return std::tuple{required("changed", &Self::changed)};
  }
};

struct QueryDataVersionRequest {
  static constexpr RequestCode code = RequestCode::query_data_version;
  using Response = QueryDataVersionResponse;

  std::string cluster;
  std::string broker_name;
  std::string broker_address;
  std::int64_t broker_id = 0;
  /// The broker's DataVersion.
  std::string body;

  static constexpr auto fields() {
    using Self = QueryDataVersionRequest;
    return std::tuple{
        required("clusterName", &Self::cluster), defaulted("brokerName", &Self::broker_name),
        required("brokerAddr", &Self::broker_address), defaulted("brokerId", &Self::broker_id)};
  }
};

struct BrokerHeartbeatRequest {
  static constexpr RequestCode code = RequestCode::broker_heartbeat;
  using Response = Empty;

  std::string cluster;
  std::string broker_name;
  std::string broker_address;

  static constexpr auto fields() {
    using Self = BrokerHeartbeatRequest;
    return std::tuple{required("clusterName", &Self::cluster),
                      defaulted("brokerName", &Self::broker_name),
                      required("brokerAddr", &Self::broker_address)};
  }
};

/// The answer is a MemberGroup.
struct GetMemberGroupRequest {
  static constexpr RequestCode code = RequestCode::get_broker_member_group;
  using Response = BodyResponse;

  std::string cluster;
  std::string broker_name;

  static constexpr auto fields() {
    using Self = GetMemberGroupRequest;
    return std::tuple{defaulted("clusterName", &Self::cluster),
                      required("brokerName", &Self::broker_name)};
  }
};

struct RegisterTopicRequest {
  static constexpr RequestCode code = RequestCode::register_topic_in_namesrv;
  using Response = Empty;

  std::string topic;
  /// A Route, of which only the queues count.
  std::string body;

  static constexpr auto fields() {
    using Self = RegisterTopicRequest;
    return std::tuple{required("topic", &Self::topic)};
  }
};

struct DeleteRouteRequest {
  static constexpr RequestCode code = RequestCode::delete_topic_in_namesrv;
  using Response = Empty;

  std::string topic;
  /// Empty for every cluster.
  std::string cluster;

  static constexpr auto fields() {
    using Self = DeleteRouteRequest;
    return std::tuple{required("topic", &Self::topic), defaulted("clusterName", &Self::cluster)};
  }
};

struct PutSettingRequest {
  static constexpr RequestCode code = RequestCode::put_kv_config;
  using Response = Empty;

  std::string space;
  std::string key;
  std::string value;

  static constexpr auto fields() {
    using Self = PutSettingRequest;
    return std::tuple{required("namespace", &Self::space), required("key", &Self::key),
                      defaulted("value", &Self::value)};
  }
};

struct SettingResponse {
  std::string value;

  static constexpr auto fields() {
    using Self = SettingResponse;
    return std::tuple{defaulted("value", &Self::value)};
  }
};

struct GetSettingRequest {
  static constexpr RequestCode code = RequestCode::get_kv_config;
  using Response = SettingResponse;

  std::string space;
  std::string key;

  static constexpr auto fields() {
    using Self = GetSettingRequest;
    return std::tuple{required("namespace", &Self::space), required("key", &Self::key)};
  }
};

struct DeleteSettingRequest {
  static constexpr RequestCode code = RequestCode::delete_kv_config;
  using Response = Empty;

  std::string space;
  std::string key;

  static constexpr auto fields() {
    using Self = DeleteSettingRequest;
    return std::tuple{required("namespace", &Self::space), required("key", &Self::key)};
  }
};

/// The answer is a KeyValues.
struct ListSettingsRequest {
  static constexpr RequestCode code = RequestCode::get_kv_list_by_namespace;
  using Response = BodyResponse;

  std::string space;

  static constexpr auto fields() {
    using Self = ListSettingsRequest;
    return std::tuple{required("namespace", &Self::space)};
  }
};

struct WipeWritePermissionResponse {
  std::int32_t topic_count = 0;

  static constexpr auto fields() {
    using Self = WipeWritePermissionResponse;
    return std::tuple{required("wipeTopicCount", &Self::topic_count)};
  }
};

struct WipeWritePermissionRequest {
  static constexpr RequestCode code = RequestCode::wipe_write_perm_of_broker;
  using Response = WipeWritePermissionResponse;

  std::string broker_name;

  static constexpr auto fields() {
    using Self = WipeWritePermissionRequest;
    return std::tuple{required("brokerName", &Self::broker_name)};
  }
};

struct AddWritePermissionResponse {
  std::int32_t topic_count = 0;

  static constexpr auto fields() {
    using Self = AddWritePermissionResponse;
    return std::tuple{required("addTopicCount", &Self::topic_count)};
  }
};

struct AddWritePermissionRequest {
  static constexpr RequestCode code = RequestCode::add_write_perm_of_broker;
  using Response = AddWritePermissionResponse;

  std::string broker_name;

  static constexpr auto fields() {
    using Self = AddWritePermissionRequest;
    return std::tuple{required("brokerName", &Self::broker_name)};
  }
};

/// The answer to this and to the requests below is a TopicList.
using ListTopicsRequest = BareRequest<RequestCode::get_all_topic_list_from_nameserver>;

struct ListClusterTopicsRequest {
  static constexpr RequestCode code = RequestCode::get_topics_by_cluster;
  using Response = BodyResponse;

  std::string cluster;

  static constexpr auto fields() {
    using Self = ListClusterTopicsRequest;
    return std::tuple{required("cluster", &Self::cluster)};
  }
};

using ListSystemTopicsRequest = BareRequest<RequestCode::get_system_topic_list_from_ns>;

using ListUnitTopicsRequest = BareRequest<RequestCode::get_unit_topic_list>;

using ListUnitSubscribedTopicsRequest = BareRequest<RequestCode::get_has_unit_sub_topic_list>;

using ListUnitSubscribedNonUnitTopicsRequest =
    BareRequest<RequestCode::get_has_unit_sub_ununit_topic_list>;

}  // namespace ramjet::protocol
