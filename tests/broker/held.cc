#include "tests/broker/held.h"

#include <doctest/doctest.h>

#include <algorithm>

#include "protocol/properties.h"

namespace ramjet::test {

using namespace protocol;

namespace {

constexpr std::int32_t spare_queue = 3;
constexpr int short_levels = 5;

Settings with_short_levels(Settings settings) {
  settings.insert({"store.delay_levels", "20ms 40ms 60ms 80ms 100ms 1h"});
  return settings;
}

}  // namespace

Holder::Holder(const Settings& overrides)
    : Holder(std::make_unique<Node>(with_short_levels(overrides))) {}

Holder::Holder(std::unique_ptr<Node> node) : HeldPeer(node->start()), node_(std::move(node)) {
  create_topic();
  create_group();
}

void Holder::restart(Stop stop) {
  stop == Stop::cleanly ? node_->stop() : node_->crash();
  start_again();
}

void Holder::start_again() {
  node_->start();
  reconnect();
}

void Holder::reconnect() { Peer::operator=(on_topic(topic)); }

Peer Holder::on_topic(const std::string& name) const {
  Peer peer(node_->broker_port);
  peer.topic = name;
  peer.group = group;
  return peer;
}

Receipt HeldPeer::send_with(std::string_view body, const Strings& properties,
                            std::int32_t queue_id) {
  return send(message(body, queue_id, properties_of(properties)));
}

Receipt HeldPeer::send_half(std::string_view body, const Strings& more, std::int32_t queue_id) {
  const std::string properties =
      properties_of({"TRAN_MSG", "true", "PGROUP", "producers"}) + properties_of(more);
  SendRequest request = message(body, queue_id, properties);
  request.sys_flag = sys_flag::transaction_prepared;
  return send(request);
}

EndTransactionRequest HeldPeer::ending(const Receipt& half, Answer answer) {
  return {.producer_group = "producers",
          .queue_offset = half.queue_offset,
          .log_offset = half.log_offset,
          .answer = static_cast<std::int32_t>(answer),
          .message_id = half.unique_key};
}

RecallRequest HeldPeer::recalling(const std::string& handle) const {
  return {.topic = topic, .handle = handle};
}

SendBackRequest Holder::sending_back(std::int64_t log_offset, std::int32_t level,
                                     std::optional<std::int32_t> limit) const {
  return {
      .log_offset = log_offset, .group = group, .delay_level = level, .max_reconsume_times = limit};
}

ResumeHalfRequest Holder::resuming(std::int64_t log_offset) const {
  return {fmt::format("7F000001{:08X}{:016X}", node_->broker_port,
                      static_cast<std::uint64_t>(log_offset))};
}

void HeldPeer::outwait(std::int64_t due_ms) {
  const std::int64_t before = max_offset(spare_queue);
  for (int level = 1; level <= short_levels; ++level) {
    send_with("last of its level", {"DELAY", std::to_string(level)}, spare_queue);
  }
  const std::int64_t delay_ms = std::max<std::int64_t>(due_ms - wall_time_ms(), 0) + 20;
  send_with("last timer", {"TIMER_DELAY_MS", std::to_string(delay_ms)}, spare_queue);
  await(before + short_levels, spare_queue);
}

std::int64_t Holder::forge_first_of(const std::string& name) {
  const Pulled original = on_topic(name).await(0);
  const RecordView& model = original.records.at(0);
  std::string body(model.bytes);
  const std::int64_t body_at = model.body.data() - model.bytes.data();
  // Each try shows where the log ends, unless the broker then appends something itself.
  for (std::int64_t log_end = 0;;) {
    stamp(body.data(), model.queue_offset, log_end + body_at, model.store_time_ms);
    const Receipt host = send(message(body, spare_queue));
    if (host.log_offset == log_end) return log_end + body_at;
    const Pulled stored = pull(from(host.queue_offset, spare_queue));
    log_end = host.log_offset + std::ssize(stored.records.at(0).bytes);
  }
}

std::vector<std::int64_t> Holder::offsets_around(std::int64_t log_offset) {
  return {INT64_MIN, -1,        log_offset - 1, log_offset + 1, log_offset + 4, log_offset + 88,
          512_KiB,   8_MiB - 1, 8_MiB,          1_GiB,          INT64_MAX - 4,  INT64_MAX};
}

std::string property_of(const RecordView& record, std::string_view name) {
  return std::string(Properties(record.properties).find(name));
}

}  // namespace ramjet::test
