#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "protocol/bodies/clients.h"
#include "runtime/result.h"

// POP's receipts and bodies. Parsing fails with invalid_parameter, unless it says otherwise.

namespace ramjet::protocol {

/// What a consumer holds for a popped message, as POP_CK.
struct PopReceipt {
  /// Of the first message that was popped from that queue with it.
  std::int64_t start = 0;
  std::int64_t pop_time_ms = 0;
  std::int64_t invisible_ms = 0;
  std::int32_t revive_queue = 0;
  /// 1 if it is from a retry topic.
  std::int32_t retry_mark = 0;
  std::string_view broker_name;
  std::int32_t queue_id = 0;
  /// Old clients leave it out.
  std::optional<std::int64_t> offset;

  /// Fails with system_error, as RocketMQ does. It borrows from `text`.
  static Result<PopReceipt> parse(std::string_view text);
  std::string text() const;
};

struct BatchAck {
  struct Part {
    std::string group;
    /// With a retry mark, it stands for the group's retry topic for it.
    std::string topic;
    std::int32_t retry_mark = 0;
    std::int32_t queue_id = 0;
    std::int64_t start = 0;
    std::int64_t pop_time_ms = 0;
    std::int64_t invisible_ms = 0;
    std::int32_t revive_queue = 0;
    std::vector<std::int64_t> offsets;
  };

  /// In all of its parts.
  static constexpr std::size_t max_offsets = 65'536;

  std::string broker_name;
  std::vector<Part> parts;
};

Result<BatchAck> parse_batch_ack(std::string_view text);
std::string to_json(const BatchAck& batch);

struct AssignmentQuery {
  std::string topic;
  std::string group;
  std::string client_id;
  std::string strategy;
  bool broadcasts = false;
};

Result<AssignmentQuery> parse_assignment_query(std::string_view text);

/// With no queues, the client keeps those that it has.
std::string assignments_to_json(const std::optional<std::vector<MessageQueue>>& queues, bool pops);

/// How the brokers tell a group to read a topic.
struct RequestMode {
  std::string topic;
  std::string group;
  bool pops = false;
  /// How many other members' queues each also pops. 0 or less: all.
  std::int32_t shared = 0;

  bool operator==(const RequestMode&) const = default;
};

Result<RequestMode> parse_request_mode(std::string_view text);

/// config/messageRequestMode.json: by topic, then group.
using RequestModes = std::map<std::string, std::map<std::string, RequestMode>>;

Result<RequestModes> parse_request_modes(std::string_view text);
std::string to_json(const RequestModes& modes);

}  // namespace ramjet::protocol
