#include "protocol/bodies/pop.h"

#include <absl/strings/escaping.h>

#include "protocol/bodies/json_reader.h"
#include "protocol/bodies/json_writer.h"
#include "protocol/codes.h"
#include "protocol/text.h"

namespace ramjet::protocol {
namespace {

/// Yields whether the next word of `text` was a number.
template <typename Number>
bool take_number(std::string_view& text, Number& number) {
  const auto parsed = parse_integer<Number>(take_word(text));
  number = parsed.value_or(0);
  return parsed.has_value();
}

std::string_view mode_name(bool pops) { return pops ? "POP" : "PULL"; }

/// Bit i, from the low bit of the first byte on, stands for the offset i past the start.
void read_offsets(const JsonValue& json, BatchAck::Part& part, std::size_t& room) {
  std::string text;
  std::string bits;
  json.read(text);
  if (!absl::Base64Unescape(text, &bits)) return json.reject("is not base64");
  if (part.start < 0 || part.start > INT64_MAX / 2) return;
  for (std::int64_t bit = 0; bit < std::ssize(bits) * 8; ++bit) {
    if ((bits[bit / 8] >> bit % 8 & 1) == 0) continue;
    if (room == 0) return json.reject(fmt::format("names over {} messages", BatchAck::max_offsets));
    --room;
    part.offsets.push_back(part.start + bit);
  }
}

}  // namespace

Result<PopReceipt> PopReceipt::parse(std::string_view text) {
  PopReceipt receipt;
  std::string_view rest = text;
  bool is_sound = take_number(rest, receipt.start) && take_number(rest, receipt.pop_time_ms) &&
                  take_number(rest, receipt.invisible_ms) &&
                  take_number(rest, receipt.revive_queue) && take_number(rest, receipt.retry_mark);
  receipt.broker_name = take_word(rest);
  is_sound = is_sound && take_number(rest, receipt.queue_id) &&
             (rest.empty() || take_number(rest, receipt.offset.emplace()));
  if (is_sound) return receipt;
  return fail(ResponseCode::system_error, "extraInfo is not a receipt: {}", excerpt(text));
}

std::string PopReceipt::text() const {
  return fmt::format("{} {} {} {} {} {} {} {}", start, pop_time_ms, invisible_ms, revive_queue,
                     retry_mark, broker_name, queue_id, offset.value_or(start));
}

static void read_value(const JsonValue& json, BatchAck& batch) {
  json["brokerName"].read(batch.broker_name);
  std::size_t room = BatchAck::max_offsets;
  for (const JsonValue& item : json["acks"].items()) {
    BatchAck::Part& part = batch.parts.emplace_back();
    item["c"].required().read(part.group);
    item["t"].required().read(part.topic);
    item["r"].read(part.retry_mark);
    item["q"].read(part.queue_id);
    item["so"].read(part.start);
    item["pt"].read(part.pop_time_ms);
    item["it"].read(part.invisible_ms);
    item["rq"].read(part.revive_queue);
    read_offsets(item["b"], part, room);
  }
}

Result<BatchAck> parse_batch_ack(std::string_view text) {
  return parse_json<BatchAck>("acknowledgements", text);
}

static void write_value(JsonWriter& json, const BatchAck::Part& part) {
  std::string bits;
  for (const std::int64_t offset : part.offsets) {
    const std::size_t bit = offset - part.start;
    bits.resize(std::max(bits.size(), bit / 8 + 1));
    bits[bit / 8] = static_cast<char>(bits[bit / 8] | 1 << bit % 8);
  }
  json.object([&] {
    json.member("b", absl::Base64Escape(bits));
    json.member("c", part.group);
    json.member("it", part.invisible_ms);
    json.member("pt", part.pop_time_ms);
    json.member("q", part.queue_id);
    json.member("r", std::to_string(part.retry_mark));
    json.member("rq", part.revive_queue);
    json.member("so", part.start);
    json.member("t", part.topic);
  });
}

std::string to_json(const BatchAck& batch) {
  return write_object([&](JsonWriter& json) {
    json.member("acks", batch.parts);
    json.member("brokerName", batch.broker_name);
  });
}

static void read_value(const JsonValue& json, AssignmentQuery& query) {
  json["topic"].required().read(query.topic);
  json["consumerGroup"].required().read(query.group);
  json["clientId"].read(query.client_id);
  json["strategyName"].read(query.strategy);
  std::string model;
  json["messageModel"].read(model);
  query.broadcasts = model == name_of(MessageModel::broadcasting);
}

Result<AssignmentQuery> parse_assignment_query(std::string_view text) {
  return parse_json<AssignmentQuery>("assignment query", text);
}

std::string assignments_to_json(const std::optional<std::vector<MessageQueue>>& queues, bool pops) {
  return write_object([&](JsonWriter& json) {
    if (!queues) return;
    json.key("messageQueueAssignments").array([&] {
      for (const MessageQueue& queue : *queues) {
        json.object([&] {
          json.member("messageQueue", queue);
          json.member("mode", mode_name(pops));
        });
      }
    });
  });
}

static void read_value(const JsonValue& json, RequestMode& mode) {
  json["topic"].required().read(mode.topic);
  json["consumerGroup"].required().read(mode.group);
  json["popShareQueueNum"].read(mode.shared);
  std::string name(mode_name(false));
  json["mode"].read(name);
  mode.pops = name == mode_name(true);
  if (name != mode_name(mode.pops)) json["mode"].reject("is neither PULL nor POP");
}

static void write_value(JsonWriter& json, const RequestMode& mode) {
  json.object([&] {
    json.member("consumerGroup", mode.group);
    json.member("mode", mode_name(mode.pops));
    json.member("popShareQueueNum", mode.shared);
    json.member("topic", mode.topic);
  });
}

Result<RequestMode> parse_request_mode(std::string_view text) {
  return parse_json<RequestMode>("request mode", text);
}

Result<RequestModes> parse_request_modes(std::string_view text) {
  return parse_json_member<RequestModes>("request modes", text, "messageRequestModeMap",
                                         any_number_of_values);
}

std::string to_json(const RequestModes& modes) {
  return write_object([&](JsonWriter& json) { json.member("messageRequestModeMap", modes); });
}

}  // namespace ramjet::protocol
