#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "protocol/bodies/clients.h"

// How topics and groups stand. Parsing fails with invalid_parameter.

namespace ramjet::protocol {

struct QueueStats {
  std::int64_t min_offset = 0;
  std::int64_t max_offset = 0;
  /// 0 if it has no message.
  std::int64_t last_store_time_ms = 0;
};

struct TopicStats {
  std::map<MessageQueue, QueueStats> queues;
  double sends_per_second = 0;

  std::int64_t messages() const;
};

/// In Ramjet's own words. Adds to an open object.
void write_queue(JsonWriter& json, std::int32_t index, const QueueStats& stats);

std::string to_json(const TopicStats& stats);
/// Leaves out the rate.
Result<TopicStats> parse_topic_stats(std::string_view text);

/// The answer to a ListTopicGroupsRequest.
Result<std::vector<std::string>> parse_group_list(std::string_view text);

/// One group's place in one queue.
struct QueueReport {
  MessageQueue queue;
  std::int64_t min_offset = 0;
  std::int64_t max_offset = 0;
  /// Nothing if the group has committed none.
  std::optional<std::int64_t> offset;
  /// The messages that it has yet to finish, and those of them that a consumer has been sent.
  std::int64_t lag = 0;
  std::int64_t in_flight = 0;
  /// The age of the oldest of the first, and of the oldest that nobody has been sent.
  std::optional<std::int64_t> lag_ms;
  std::optional<std::int64_t> ready_ms;
  /// The store time of the last message that it has finished.
  std::optional<std::int64_t> last_consumed_ms;
  /// For how long the offset is known not to have moved.
  std::optional<std::int64_t> still_ms;
  /// Client ids, or empty: the member that pulled last, and the one that has the queue locked.
  std::string reader;
  std::string lock_holder;

  /// Set if the group pops the queue: whether a consumer has done so of late.
  std::optional<bool> is_popped;
  /// The messages whose ages those above are. Only their broker knows.
  std::int64_t oldest_offset = 0;
  std::int64_t ready_offset = 0;

  /// Where its unfinished messages start.
  std::int64_t start() const { return std::max(offset.value_or(0), min_offset); }
};

/// One connection of a consumer to one broker.
struct MemberReport {
  struct Subscription {
    std::string topic;
    std::string type;
    std::string expression;
    /// Why the broker cannot use it.
    std::optional<std::string> error;

    auto operator<=>(const Subscription&) const = default;
  };

  std::string client_id;
  std::string address;
  std::string broker;
  std::string language;
  std::int32_t version = 0;
  bool broadcasts = false;
  std::optional<std::int64_t> online_ms;
  std::vector<Subscription> subscriptions;
};

struct GroupReport {
  std::string name;
  bool consume_enabled = true;
  /// Those that have not been sent back to it.
  std::int64_t dead_letters = 0;
  std::vector<MemberReport> members;
  /// A broker's are in order.
  std::vector<QueueReport> queues;

  std::int64_t lag() const;
  std::optional<std::int64_t> lag_ms() const;
  /// Each client counts once, however many brokers it is connected to.
  std::size_t client_count() const;
  /// Consumers that come through a proxy are no members, and show only by their pops.
  bool is_popped() const;
  /// Takes in another broker's report on the same group.
  void add(GroupReport other);
};

/// Both add to an open object. The details are the members and the queues.
void write_summary(JsonWriter& json, const GroupReport& report);
void write_details(JsonWriter& json, const GroupReport& report);

std::string to_json(const std::vector<GroupReport>& reports);
Result<std::vector<GroupReport>> parse_group_reports(std::string_view text);

/// What RocketMQ's answers to GetConsumeStatsRequest and ListConsumersRequest tell of a report.
Result<std::vector<QueueReport>> parse_consume_stats(std::string_view text);
Result<std::vector<MemberReport>> parse_consumers(std::string_view text);

}  // namespace ramjet::protocol
