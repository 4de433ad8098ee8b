#include "protocol/code_names.h"

#include <fmt/core.h>

namespace ramjet::protocol {

// clang-format off
std::string name_of(RequestCode code) {
  switch (code) {
    using enum RequestCode;
    case send_message: return "send_message";
    case pull_message: return "pull_message";
    case query_message: return "query_message";
    case query_consumer_offset: return "query_consumer_offset";
    case update_consumer_offset: return "update_consumer_offset";
    case update_and_create_topic: return "update_and_create_topic";
    case update_and_create_topic_list: return "update_and_create_topic_list";
    case get_all_topic_config: return "get_all_topic_config";
    case update_broker_config: return "update_broker_config";
    case get_broker_config: return "get_broker_config";
    case get_broker_runtime_info: return "get_broker_runtime_info";
    case search_offset_by_timestamp: return "search_offset_by_timestamp";
    case get_max_offset: return "get_max_offset";
    case get_min_offset: return "get_min_offset";
    case get_earliest_msg_store_time: return "get_earliest_msg_storetime";
    case view_message_by_id: return "view_message_by_id";
    case heart_beat: return "heart_beat";
    case unregister_client: return "unregister_client";
    case consumer_send_msg_back: return "consumer_send_msg_back";
    case end_transaction: return "end_transaction";
    case get_consumer_list_by_group: return "get_consumer_list_by_group";
    case check_transaction_state: return "check_transaction_state";
    case notify_consumer_ids_changed: return "notify_consumer_ids_changed";
    case lock_batch_mq: return "lock_batch_mq";
    case unlock_batch_mq: return "unlock_batch_mq";
    case get_all_consumer_offset: return "get_all_consumer_offset";
    case get_all_delay_offset: return "get_all_delay_offset";
    case check_client_config: return "check_client_config";
    case get_timer_checkpoint: return "get_timer_check_point";
    case get_timer_metrics: return "get_timer_metrics";
    case put_kv_config: return "put_kv_config";
    case get_kv_config: return "get_kv_config";
    case delete_kv_config: return "delete_kv_config";
    case register_broker: return "register_broker";
    case unregister_broker: return "unregister_broker";
    case get_route_info_by_topic: return "get_routeinfo_by_topic";
    case get_broker_cluster_info: return "get_broker_cluster_info";
    case update_and_create_subscription_group: return "update_and_create_subscriptiongroup";
    case get_all_subscription_group_config: return "get_all_subscriptiongroup_config";
    case get_topic_stats_info: return "get_topic_stats_info";
    case get_consumer_connection_list: return "get_consumer_connection_list";
    case get_producer_connection_list: return "get_producer_connection_list";
    case wipe_write_perm_of_broker: return "wipe_write_perm_of_broker";
    case get_all_topic_list_from_nameserver: return "get_all_topic_list_from_nameserver";
    case delete_subscription_group: return "delete_subscriptiongroup";
    case get_consume_stats: return "get_consume_stats";
    case delete_topic_in_broker: return "delete_topic_in_broker";
    case delete_topic_in_namesrv: return "delete_topic_in_namesrv";
    case register_topic_in_namesrv: return "register_topic_in_namesrv";
    case get_kv_list_by_namespace: return "get_kvlist_by_namespace";
    case reset_consumer_client_offset: return "reset_consumer_client_offset";
    case get_consumer_status_from_client: return "get_consumer_status_from_client";
    case invoke_broker_to_reset_offset: return "invoke_broker_to_reset_offset";
    case invoke_broker_to_get_consumer_status: return "invoke_broker_to_get_consumer_status";
    case get_topics_by_cluster: return "get_topics_by_cluster";
    case update_and_create_subscription_group_list:
      return "update_and_create_subscriptiongroup_list";
    case query_topic_consume_by_who: return "query_topic_consume_by_who";
    case query_consume_time_span: return "query_consume_time_span";
    case get_system_topic_list_from_ns: return "get_system_topic_list_from_ns";
    case get_system_topic_list_from_broker: return "get_system_topic_list_from_broker";
    case clean_expired_consume_queue: return "clean_expired_consumequeue";
    case get_consumer_running_info: return "get_consumer_running_info";
    case query_correction_offset: return "query_correction_offset";
    case consume_message_directly: return "consume_message_directly";
    case send_message_v2: return "send_message_v2";
    case get_unit_topic_list: return "get_unit_topic_list";
    case get_has_unit_sub_topic_list: return "get_has_unit_sub_topic_list";
    case get_has_unit_sub_ununit_topic_list: return "get_has_unit_sub_ununit_topic_list";
    case clone_group_offset: return "clone_group_offset";
    case view_broker_stats_data: return "view_broker_stats_data";
    case clean_unused_topic: return "clean_unused_topic";
    case get_broker_consume_stats: return "get_broker_consume_stats";
    case update_namesrv_config: return "update_namesrv_config";
    case get_namesrv_config: return "get_namesrv_config";
    case send_batch_message: return "send_batch_message";
    case query_consume_queue: return "query_consume_queue";
    case query_data_version: return "query_data_version";
    case resume_check_half_message: return "resume_check_half_message";
    case send_reply_message: return "send_reply_message";
    case send_reply_message_v2: return "send_reply_message_v2";
    case push_reply_message_to_client: return "push_reply_message_to_client";
    case add_write_perm_of_broker: return "add_write_perm_of_broker";
    case get_all_producer_info: return "get_all_producer_info";
    case delete_expired_commit_log: return "delete_expired_commitlog";
    case query_topics_by_consumer: return "query_topics_by_consumer";
    case query_subscription_by_consumer: return "query_subscription_by_consumer";
    case get_topic_config: return "get_topic_config";
    case get_subscription_group_config: return "get_subscriptiongroup_config";
    case update_and_get_group_forbidden: return "update_and_get_group_forbidden";
    case lite_pull_message: return "lite_pull_message";
    case recall_message: return "recall_message";
    case query_assignment: return "query_assignment";
    case set_message_request_mode: return "set_message_request_mode";
    case get_all_message_request_mode: return "get_all_message_request_mode";
    case get_broker_member_group: return "get_broker_member_group";
    case broker_heartbeat: return "broker_heartbeat";
    case get_broker_ha_status: return "get_broker_ha_status";
    case auth_create_user: return "auth_create_user";
    case auth_update_user: return "auth_update_user";
    case auth_delete_user: return "auth_delete_user";
    case auth_get_user: return "auth_get_user";
    case auth_list_user: return "auth_list_user";
    case auth_create_acl: return "auth_create_acl";
    case auth_update_acl: return "auth_update_acl";
    case auth_delete_acl: return "auth_delete_acl";
    case auth_get_acl: return "auth_get_acl";
    case auth_list_acl: return "auth_list_acl";
    case pop_message: return "pop_message";
    case ack_message: return "ack_message";
    case peek_message: return "peek_message";
    case change_message_invisible_time: return "change_message_invisibletime";
    case notification: return "notification";
    case polling_info: return "polling_info";
    case batch_ack_message: return "batch_ack_message";
    case get_replication_status: return "get_replication_status";
    case promote: return "promote";
    case get_spent_queues: return "get_spent_queues";
    case get_group_reports: return "get_group_reports";
    case copy_users: return "copy_users";
    case users_changed: return "users_changed";
    case import_users: return "import_users";
  }
  return std::to_string(static_cast<std::int32_t>(code));
}

std::string name_of(ResponseCode code) {
  switch (code) {
    using enum ResponseCode;
    case success: return "success";
    case system_error: return "system_error";
    case system_busy: return "system_busy";
    case request_code_not_supported: return "request_code_not_supported";
    case flush_disk_timeout: return "flush_disk_timeout";
    case slave_not_available: return "slave_not_available";
    case flush_slave_timeout: return "flush_slave_timeout";
    case message_illegal: return "message_illegal";
    case service_not_available: return "service_not_available";
    case version_not_supported: return "version_not_supported";
    case no_permission: return "no_permission";
    case topic_not_exist: return "topic_not_exist";
    case topic_exist_already: return "topic_exist_already";
    case pull_not_found: return "pull_not_found";
    case pull_retry_immediately: return "pull_retry_immediately";
    case pull_offset_moved: return "pull_offset_moved";
    case query_not_found: return "query_not_found";
    case subscription_parse_failed: return "subscription_parse_failed";
    case subscription_not_exist: return "subscription_not_exist";
    case subscription_not_latest: return "subscription_not_latest";
    case subscription_group_not_exist: return "subscription_group_not_exist";
    case filter_data_not_exist: return "filter_data_not_exist";
    case filter_data_not_latest: return "filter_data_not_latest";
    case invalid_parameter: return "invalid_parameter";
    case consumer_not_online: return "consumer_not_online";
    case consume_message_timeout: return "consume_msg_timeout";
    case no_message: return "no_message";
    case polling_full: return "polling_full";
    case polling_timeout: return "polling_timeout";
    case illegal_operation: return "illegal_operation";
    case go_away: return "go_away";
  }
  return std::to_string(static_cast<std::int32_t>(code));
}
// clang-format on

/// From 4.0.0 on, each release has the next three digits, and follows its own snapshot.
std::string name_of_version(std::int32_t ordinal) {
  constexpr std::int32_t first_of_4 = 212;
  constexpr std::int32_t first_of_6 = 612;
  if (ordinal < first_of_4) return "v3";
  if (ordinal >= first_of_6) return "higher_version";
  const std::int32_t digits = 400 + (ordinal - first_of_4) / 2;
  return fmt::format("v{}_{}_{}{}", digits / 100, digits / 10 % 10, digits % 10,
                     ordinal % 2 == 0 ? "_snapshot" : "");
}

}  // namespace ramjet::protocol
