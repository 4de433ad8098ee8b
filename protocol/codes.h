#pragma once

#include <cstdint>
#include <string_view>
#include <system_error>

#include "runtime/result.h"

namespace ramjet::protocol {

/// What Ramjet tells its peers: the ordinal of RocketMQ 5.5.0.
inline constexpr std::int32_t our_version = 513;

/// Open: a peer may send any number.
enum class RequestCode : std::int32_t {
  send_message = 10,
  pull_message = 11,
  query_message = 12,
  query_consumer_offset = 14,
  update_consumer_offset = 15,
  update_and_create_topic = 17,
  update_and_create_topic_list = 18,
  get_all_topic_config = 21,
  update_broker_config = 25,
  get_broker_config = 26,
  get_broker_runtime_info = 28,
  search_offset_by_timestamp = 29,
  get_max_offset = 30,
  get_min_offset = 31,
  get_earliest_msg_store_time = 32,
  view_message_by_id = 33,
  heart_beat = 34,
  unregister_client = 35,
  consumer_send_msg_back = 36,
  end_transaction = 37,
  get_consumer_list_by_group = 38,
  check_transaction_state = 39,
  notify_consumer_ids_changed = 40,
  lock_batch_mq = 41,
  unlock_batch_mq = 42,
  get_all_consumer_offset = 43,
  get_all_delay_offset = 45,
  check_client_config = 46,
  get_timer_checkpoint = 60,
  get_timer_metrics = 61,
  put_kv_config = 100,
  get_kv_config = 101,
  delete_kv_config = 102,
  register_broker = 103,
  unregister_broker = 104,
  get_route_info_by_topic = 105,
  get_broker_cluster_info = 106,
  update_and_create_subscription_group = 200,
  get_all_subscription_group_config = 201,
  get_topic_stats_info = 202,
  get_consumer_connection_list = 203,
  get_producer_connection_list = 204,
  wipe_write_perm_of_broker = 205,
  get_all_topic_list_from_nameserver = 206,
  delete_subscription_group = 207,
  get_consume_stats = 208,
  delete_topic_in_broker = 215,
  delete_topic_in_namesrv = 216,
  register_topic_in_namesrv = 217,
  get_kv_list_by_namespace = 219,
  reset_consumer_client_offset = 220,
  get_consumer_status_from_client = 221,
  invoke_broker_to_reset_offset = 222,
  invoke_broker_to_get_consumer_status = 223,
  get_topics_by_cluster = 224,
  update_and_create_subscription_group_list = 225,
  query_topic_consume_by_who = 300,
  query_consume_time_span = 303,
  get_system_topic_list_from_ns = 304,
  get_system_topic_list_from_broker = 305,
  clean_expired_consume_queue = 306,
  get_consumer_running_info = 307,
  query_correction_offset = 308,
  consume_message_directly = 309,
  send_message_v2 = 310,
  get_unit_topic_list = 311,
  get_has_unit_sub_topic_list = 312,
  get_has_unit_sub_ununit_topic_list = 313,
  clone_group_offset = 314,
  view_broker_stats_data = 315,
  clean_unused_topic = 316,
  get_broker_consume_stats = 317,
  update_namesrv_config = 318,
  get_namesrv_config = 319,
  send_batch_message = 320,
  query_consume_queue = 321,
  query_data_version = 322,
  resume_check_half_message = 323,
  send_reply_message = 324,
  send_reply_message_v2 = 325,
  push_reply_message_to_client = 326,
  add_write_perm_of_broker = 327,
  get_all_producer_info = 328,
  delete_expired_commit_log = 329,
  query_topics_by_consumer = 343,
  query_subscription_by_consumer = 345,
  get_topic_config = 351,
  get_subscription_group_config = 352,
  update_and_get_group_forbidden = 353,
  lite_pull_message = 361,
  recall_message = 370,
  query_assignment = 400,
  set_message_request_mode = 401,
  get_all_message_request_mode = 402,
  get_broker_member_group = 901,
  broker_heartbeat = 904,
  get_broker_ha_status = 907,
  auth_create_user = 3001,
  auth_update_user = 3002,
  auth_delete_user = 3003,
  auth_get_user = 3004,
  auth_list_user = 3005,
  auth_create_acl = 3006,
  auth_update_acl = 3007,
  auth_delete_acl = 3008,
  auth_get_acl = 3009,
  auth_list_acl = 3010,
  pop_message = 200050,
  ack_message = 200051,
  peek_message = 200052,
  change_message_invisible_time = 200053,
  notification = 200054,
  polling_info = 200055,
  batch_ack_message = 200151,

  // Ramjet's own.
  get_replication_status = 27001,
  promote = 27002,
  get_spent_queues = 27003,
  get_group_reports = 27004,
  copy_users = 27005,
  users_changed = 27006,
  import_users = 27007,
};

/// Open: a peer may send any number.
enum class ResponseCode : std::int32_t {
  success = 0,
  system_error = 1,
  system_busy = 2,
  request_code_not_supported = 3,
  flush_disk_timeout = 10,
  slave_not_available = 11,
  flush_slave_timeout = 12,
  message_illegal = 13,
  service_not_available = 14,
  version_not_supported = 15,
  no_permission = 16,
  topic_not_exist = 17,
  topic_exist_already = 18,
  pull_not_found = 19,
  pull_retry_immediately = 20,
  pull_offset_moved = 21,
  query_not_found = 22,
  subscription_parse_failed = 23,
  subscription_not_exist = 24,
  subscription_not_latest = 25,
  subscription_group_not_exist = 26,
  filter_data_not_exist = 27,
  filter_data_not_latest = 28,
  invalid_parameter = 29,
  consumer_not_online = 206,
  consume_message_timeout = 207,
  no_message = 208,
  polling_full = 209,
  polling_timeout = 210,
  illegal_operation = 604,
  go_away = 1500,
};

/// What a peer is written in, in the order of the binary header's ordinals.
enum class Language : std::uint8_t {
  java,
  cpp,
  dotnet,
  python,
  delphi,
  erlang,
  ruby,
  other,
  http,
  go,
  php,
  oms,
  rust,
  node_js,
};

/// The name in JSON, such as "JAVA".
std::string_view name_of(Language language);

/// Both yield `other` for a language that they do not know.
Language language_named(std::string_view name);
Language language_numbered(std::int32_t ordinal);

/// Lets a response code be an Error's: `fail(ResponseCode::topic_not_exist, "...")`.
std::error_code make_error_code(ResponseCode code);

/// What to tell a peer about `error`: its own code if it has one, else system_error.
ResponseCode response_code_of(const Error& error);

}  // namespace ramjet::protocol

template <>
struct std::is_error_code_enum<ramjet::protocol::ResponseCode> : std::true_type {};
