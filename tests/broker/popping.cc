#include "tests/broker/popping.h"

#include <doctest/doctest.h>
#include <fmt/core.h>

#include <algorithm>

#include "protocol/messages/admin.h"
#include "protocol/names.h"
#include "tests/support/eventually.h"

namespace ramjet::test {

using namespace protocol;

PopRequest popping(const Peer& peer, std::int64_t invisible_ms, std::int32_t max_messages) {
  return {.group = peer.group,
          .topic = peer.topic,
          .max_messages = max_messages,
          .invisible_ms = invisible_ms};
}

std::vector<Popped> popped_from(const Peer& peer, const Reply& reply) {
  if (reply.code() == Code::polling_timeout) return {};
  BlockingClient::require_success(reply);
  const auto fields = BlockingClient::decoded<PopResponse>(reply);
  std::vector<Popped> messages;
  for (const RecordView& record : records_in(reply)) {
    REQUIRE(record.topic == peer.topic);
    Popped& message =
        messages.emplace_back(std::string(record.body), record.reconsume_times,
                              AckRequest{.group = peer.group,
                                         .topic = pop_retry_topic(peer.group, peer.topic),
                                         .queue_id = record.queue_id,
                                         .receipt = property_of(record, "POP_CK"),
                                         .offset = record.queue_offset});
    if (!message.ack.receipt.empty()) continue;

    const auto number_after = [](const std::string& list, const std::string& head) {
      const std::size_t at = (";" + list).find(";" + head);
      return at == std::string::npos ? 0 : std::stoll(list.substr(at + head.size()));
    };
    message.ack.topic = peer.topic;
    message.ack.receipt =
        PopReceipt{number_after(fields.starts, fmt::format("0 {} ", record.queue_id)),
                   fields.pop_time_ms,
                   fields.invisible_ms,
                   fields.revive_queue,
                   0,
                   "broker-a",
                   record.queue_id,
                   record.queue_offset}
            .text();
    message.attempts_before += static_cast<std::int32_t>(number_after(
        fields.repeats, fmt::format("0 qo{}%{} ", record.queue_id, record.queue_offset)));
  }
  return messages;
}

std::vector<Popped> pop(Peer& peer, const PopRequest& request) {
  return popped_from(peer, peer.exchange(request));
}

std::vector<Popped> await_pop(Peer& peer, PopRequest request) {
  request.poll_ms = patience / 2ms;
  std::vector<Popped> messages = pop(peer, request);
  REQUIRE_FALSE(messages.empty());
  return messages;
}

std::int32_t park_pop(Peer& peer, PopRequest request) {
  const std::int32_t before = waiting_pops(peer, request.queue_id);
  request.poll_ms = an_hour_ms;
  const std::int32_t opaque = peer.start(request);
  REQUIRE(eventually([&] { return waiting_pops(peer, request.queue_id) > before; }));
  return opaque;
}

std::int32_t waiting_pops(Peer& peer, std::int32_t queue_id) {
  return peer
      .call(PollingInfoRequest{{.group = peer.group, .topic = peer.topic, .queue_id = queue_id}})
      .waiters;
}

Popped change(Peer& peer, Popped message, std::int64_t invisible_ms, bool suspends) {
  ChangeInvisibleTimeRequest request{message.ack};
  request.invisible_ms = invisible_ms;
  request.suspends = suspends;
  const PopResponse response = peer.call(request);
  PopReceipt receipt = PopReceipt::parse(request.receipt).value();
  receipt.start = request.offset;
  receipt.pop_time_ms = response.pop_time_ms;
  receipt.invisible_ms = response.invisible_ms;
  receipt.revive_queue = response.revive_queue;
  message.ack.receipt = receipt.text();
  return message;
}

Strings bodies_of(const std::vector<Popped>& messages) {
  Strings bodies;
  std::ranges::transform(messages, back_inserter(bodies), &Popped::body);
  std::ranges::sort(bodies);
  return bodies;
}

GroupReport report_on_group(Peer& peer) {
  return parse_group_reports(peer.call(GetGroupReportsRequest{.group = peer.group}).body)
      .value()
      .at(0);
}

}  // namespace ramjet::test
