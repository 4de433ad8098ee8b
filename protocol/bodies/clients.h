#pragma once

#include <absl/functional/function_ref.h>

#include <compare>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/result.h"

// The bodies that clients and brokers exchange. Parsing fails with invalid_parameter.

namespace ramjet::protocol {

class JsonValue;
class JsonWriter;

enum class ConsumeType : std::uint8_t { actively, passively, pop };
enum class MessageModel : std::uint8_t { broadcasting, clustering, lite_selective };
enum class ConsumeFrom : std::uint8_t {
  last_offset,
  last_offset_or_min_at_first_boot,
  min_offset,
  max_offset,
  first_offset,
  timestamp,
};

// As JSON has them.
std::string_view name_of(ConsumeType type);
std::string_view name_of(MessageModel model);
std::string_view name_of(ConsumeFrom from);

/// A client's own list of tags and codes is not kept: the Go and C++ clients get it wrong.
struct Subscription {
  std::string topic;
  std::string expression = "*";
  std::string expression_type = "TAG";
  std::int64_t version = 0;
  bool class_filter = false;

  bool operator==(const Subscription&) const = default;
};

void read_value(const JsonValue& json, Subscription& subscription);
void write_value(JsonWriter& json, const Subscription& subscription);

struct ConsumerData {
  std::string group;
  ConsumeType consume_type = ConsumeType::passively;
  MessageModel message_model = MessageModel::clustering;
  ConsumeFrom consume_from = ConsumeFrom::last_offset;
  bool unit_mode = false;
  std::vector<Subscription> subscriptions;

  bool operator==(const ConsumerData&) const = default;
};

struct Heartbeat {
  std::string client_id;
  std::vector<std::string> producer_groups;
  std::vector<ConsumerData> consumers;
  /// Not 0 in a second-version heartbeat, which may leave out unchanged subscriptions.
  std::int32_t fingerprint = 0;
  bool without_subscriptions = false;

  bool operator==(const Heartbeat&) const = default;
};

Result<Heartbeat> parse_heartbeat(std::string_view text);
std::string to_json(const Heartbeat& heartbeat);

struct ClientConfig {
  std::string client_id;
  std::string group;
  Subscription subscription;

  bool operator==(const ClientConfig&) const = default;
};

Result<ClientConfig> parse_client_config(std::string_view text);
std::string to_json(const ClientConfig& config);

struct ConsumerList {
  std::vector<std::string> client_ids;

  bool operator==(const ConsumerList&) const = default;
};

Result<ConsumerList> parse_consumer_list(std::string_view text);
std::string to_json(const ConsumerList& list);

struct MessageQueue {
  std::string topic;
  std::string broker_name;
  std::int32_t queue_id = 0;

  auto operator<=>(const MessageQueue&) const = default;
};

void read_value(const JsonValue& json, MessageQueue& queue);
void write_value(JsonWriter& json, const MessageQueue& queue);

/// Calls `read` with each key of `table`, which fastjson has written as an object, and its value.
void read_by_queue(const JsonValue& table,
                   absl::FunctionRef<void(const MessageQueue&, const JsonValue&)> read);

/// The queues to lock, or to unlock.
struct QueueLocks {
  std::string group;
  std::string client_id;
  std::vector<MessageQueue> queues;

  bool operator==(const QueueLocks&) const = default;
};

Result<QueueLocks> parse_queue_locks(std::string_view text);
std::string to_json(const QueueLocks& locks);

struct LockedQueues {
  std::vector<MessageQueue> queues;

  bool operator==(const LockedQueues&) const = default;
};

Result<LockedQueues> parse_locked_queues(std::string_view text);
std::string to_json(const LockedQueues& locked);

}  // namespace ramjet::protocol
