#include "protocol/bodies/reports.h"

#include <algorithm>
#include <iterator>
#include <set>

#include "protocol/bodies/json_reader.h"
#include "protocol/bodies/json_writer.h"

namespace ramjet::protocol {
namespace {

// Each of these gives `visit` the keys that are read and written alike, with their members.

void visit_queue_report(auto& report, auto visit) {
  visit("topic", report.queue.topic);
  visit("broker", report.queue.broker_name);
  visit("queue", report.queue.queue_id);
  visit("min_offset", report.min_offset);
  visit("max_offset", report.max_offset);
  visit("offset", report.offset);
  visit("lag", report.lag);
  visit("lag_ms", report.lag_ms);
  visit("in_flight", report.in_flight);
  visit("still_ms", report.still_ms);
  visit("popped", report.is_popped);
}

void visit_member_report(auto& report, auto visit) {
  visit("client_id", report.client_id);
  visit("address", report.address);
  visit("broker", report.broker);
  visit("language", report.language);
  visit("version", report.version);
  visit("online_ms", report.online_ms);
  visit("subscriptions", report.subscriptions);
}

void visit_subscribed(auto& subscription, auto visit) {
  visit("topic", subscription.topic);
  visit("type", subscription.type);
  visit("expression", subscription.expression);
  visit("error", subscription.error);
}

}  // namespace

static void write_value(JsonWriter& json, const QueueStats& stats) {
  json.object([&] {
    json.member("lastUpdateTimestamp", stats.last_store_time_ms);
    json.member("maxOffset", stats.max_offset);
    json.member("minOffset", stats.min_offset);
  });
}

std::int64_t TopicStats::messages() const {
  std::int64_t sum = 0;
  for (const auto& [queue, stats] : queues) sum += stats.max_offset - stats.min_offset;
  return sum;
}

void write_queue(JsonWriter& json, std::int32_t index, const QueueStats& stats) {
  json.member("queue", index);
  json.member("min_offset", stats.min_offset);
  json.member("max_offset", stats.max_offset);
  if (stats.last_store_time_ms > 0) json.member("last_store_time_ms", stats.last_store_time_ms);
}

std::string to_json(const TopicStats& stats) {
  return write_object([&](JsonWriter& json) {
    json.member("offsetTable", stats.queues);
    json.member("topicPutTps", stats.sends_per_second);
  });
}

static void read_value(const JsonValue& json, TopicStats& stats) {
  read_by_queue(json["offsetTable"], [&](const MessageQueue& queue, const JsonValue& value) {
    QueueStats& read = stats.queues[queue];
    value["lastUpdateTimestamp"].read(read.last_store_time_ms);
    value["maxOffset"].read(read.max_offset);
    value["minOffset"].read(read.min_offset);
  });
}

Result<TopicStats> parse_topic_stats(std::string_view text) {
  return parse_json<TopicStats>("topic statistics", text);
}

Result<std::vector<std::string>> parse_group_list(std::string_view text) {
  return parse_json_member<std::vector<std::string>>("group list", text, "groupList");
}

std::int64_t GroupReport::lag() const {
  std::int64_t sum = 0;
  for (const QueueReport& queue : queues) sum += queue.lag;
  return sum;
}

std::optional<std::int64_t> GroupReport::lag_ms() const {
  std::optional<std::int64_t> longest;
  for (const QueueReport& queue : queues) longest = std::max(longest, queue.lag_ms);
  return longest;
}

std::size_t GroupReport::client_count() const {
  std::set<std::string_view> ids;
  for (const MemberReport& member : members) ids.insert(member.client_id);
  return ids.size();
}

bool GroupReport::is_popped() const {
  return std::ranges::any_of(queues,
                             [](const QueueReport& queue) { return queue.is_popped == true; });
}

void GroupReport::add(GroupReport other) {
  name = std::move(other.name);
  consume_enabled &= other.consume_enabled;
  dead_letters += other.dead_letters;
  std::ranges::move(other.members, std::back_inserter(members));
  std::ranges::move(other.queues, std::back_inserter(queues));
}

static void write_value(JsonWriter& json, const QueueReport& report) {
  json.object([&] {
    visit_queue_report(report, writing_to(json));
    if (!report.reader.empty()) json.member("reader", report.reader);
    if (!report.lock_holder.empty()) json.member("lock_holder", report.lock_holder);
  });
}

static void read_value(const JsonValue& json, QueueReport& report) {
  visit_queue_report(report, reading_from(json));
  json["reader"].read(report.reader);
  json["lock_holder"].read(report.lock_holder);
}

static void write_value(JsonWriter& json, const MemberReport::Subscription& subscription) {
  json.object([&] { visit_subscribed(subscription, writing_to(json)); });
}

static void read_value(const JsonValue& json, MemberReport::Subscription& subscription) {
  visit_subscribed(subscription, reading_from(json));
}

static void write_value(JsonWriter& json, const MemberReport& report) {
  json.object([&] {
    visit_member_report(report, writing_to(json));
    json.member("model", report.broadcasts ? "broadcasting" : "clustering");
  });
}

static void read_value(const JsonValue& json, MemberReport& report) {
  visit_member_report(report, reading_from(json));
  std::string model;
  json["model"].read(model);
  report.broadcasts = model == "broadcasting";
}

void write_summary(JsonWriter& json, const GroupReport& report) {
  json.member("group", report.name);
  json.member("clients", report.client_count());
  json.member("popped", report.is_popped());
  json.member("lag", report.lag());
  json.member("lag_ms", report.lag_ms());
  json.member("dead_letters", report.dead_letters);
  json.member("consume_enabled", report.consume_enabled);
}

void write_details(JsonWriter& json, const GroupReport& report) {
  json.member("members", report.members);
  json.member("queues", report.queues);
}

static void write_value(JsonWriter& json, const GroupReport& report) {
  json.object([&] {
    write_summary(json, report);
    write_details(json, report);
  });
}

static void read_value(const JsonValue& json, GroupReport& report) {
  json["group"].required().read(report.name);
  json["dead_letters"].read(report.dead_letters);
  json["consume_enabled"].read(report.consume_enabled);
  json["members"].read(report.members);
  json["queues"].read(report.queues);
}

std::string to_json(const std::vector<GroupReport>& reports) {
  return write_object([&](JsonWriter& json) { json.member("groups", reports); });
}

Result<std::vector<GroupReport>> parse_group_reports(std::string_view text) {
  return parse_json_member<std::vector<GroupReport>>("group reports", text, "groups",
                                                     any_number_of_values);
}

Result<std::vector<QueueReport>> parse_consume_stats(std::string_view text) {
  std::vector<QueueReport> reports;
  const auto read_one = [&](const MessageQueue& queue, const JsonValue& json) {
    QueueReport report{.queue = queue};
    std::int64_t pulled = 0;
    json["brokerOffset"].read(report.max_offset);
    json["consumerOffset"].read(report.offset);
    json["pullOffset"].read(pulled);
    report.lag = std::max<std::int64_t>(0, report.max_offset - report.start());
    report.in_flight = std::clamp<std::int64_t>(pulled - report.start(), 0, report.lag);
    reports.push_back(std::move(report));
  };
  return read_json("consume statistics", text, max_json_values,
                   [&](const JsonValue& json) { read_by_queue(json["offsetTable"], read_one); })
      .map([&] { return std::move(reports); });
}

Result<std::vector<MemberReport>> parse_consumers(std::string_view text) {
  std::vector<MemberReport> members;
  const auto read = [&](const JsonValue& json) {
    // RocketMQ keeps one set of subscriptions for the whole group.
    MemberReport shared;
    std::string model;
    json["messageModel"].read(model);
    shared.broadcasts = model == name_of(MessageModel::broadcasting);
    for (const JsonValue& entry : json["subscriptionTable"].members()) {
      Subscription wanted;
      entry.read(wanted);
      shared.subscriptions.push_back(
          {wanted.topic, wanted.expression_type, wanted.expression, std::nullopt});
    }
    for (const JsonValue& connection : json["connectionSet"].items()) {
      MemberReport& member = members.emplace_back(shared);
      connection["clientId"].read(member.client_id);
      connection["clientAddr"].read(member.address);
      connection["language"].read(member.language);
      connection["version"].read(member.version);
    }
  };
  return read_json("consumers", text, max_json_values, read).map([&] { return members; });
}

}  // namespace ramjet::protocol
