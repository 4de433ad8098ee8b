#include "protocol/bodies/positions.h"

#include "protocol/bodies/json_reader.h"
#include "protocol/bodies/json_writer.h"

namespace ramjet::protocol {
namespace {

struct ListedPosition {
  MessageQueue queue;
  std::int64_t offset = 0;
};

void write_value(JsonWriter& json, const ListedPosition& position) {
  json.object([&] {
    json.member("brokerName", position.queue.broker_name);
    json.member("offset", position.offset);
    json.member("queueId", position.queue.queue_id);
    json.member("topic", position.queue.topic);
  });
}

}  // namespace

std::string to_json(const ResetOffsets& reset, Language reader) {
  return write_object([&](JsonWriter& json) {
    if (reader != Language::cpp) return json.member("offsetTable", reset.positions);
    std::vector<ListedPosition> list;
    for (const auto& [queue, offset] : reset.positions) list.push_back({queue, offset});
    json.member("offsetTable", list);
  });
}

static void read_positions(const JsonValue& table, Positions& positions) {
  read_by_queue(table, [&](const MessageQueue& queue, const JsonValue& offset) {
    offset.read(positions[queue]);
  });
}

static void read_value(const JsonValue& json, ResetOffsets& reset) {
  read_positions(json["offsetTable"], reset.positions);
}

Result<ResetOffsets> parse_reset_offsets(std::string_view text) {
  return parse_json<ResetOffsets>("offsets", text);
}

static void read_value(const JsonValue& json, MemberStatus& status) {
  read_positions(json["messageQueueTable"], status.positions);
}

Result<MemberStatus> parse_member_status(std::string_view text) {
  return parse_json<MemberStatus>("consumer status", text);
}

std::string to_json(const GroupStatus& status) {
  return write_object([&](JsonWriter& json) {
    json.member("consumerTable", status.by_client_id);
    json.member("messageQueueTable", Positions{});
  });
}

}  // namespace ramjet::protocol
