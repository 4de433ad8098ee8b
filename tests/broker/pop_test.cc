#include <doctest/doctest.h>
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "protocol/bodies/diagnosis.h"
#include "protocol/messages/rewinding.h"
#include "tests/broker/popping.h"
#include "tests/support/eventually.h"
#include "tests/support/text.h"

namespace ramjet::test {
namespace {

using namespace protocol;

struct Popper : Session {
  void fill(const Strings& bodies, std::int32_t queue = 0) {
    for (const std::string& body : bodies) send(message(body, queue));
  }

  std::vector<Popped> take(std::int64_t invisible_ms = an_hour_ms, std::int32_t most = 32) {
    return pop(*this, popping(*this, invisible_ms, most));
  }

  PopRequest in_order(std::string attempt, std::int64_t invisible_ms = an_hour_ms) const {
    PopRequest request = popping(*this, invisible_ms, 2);
    request.is_ordered = true;
    request.attempt_id = std::move(attempt);
    return request;
  }
};

TEST_CASE_FIXTURE(Popper,
                  "a pop gathers from all queues, and the offset follows the lowest lease") {
  fill({"a", "b", "c"});
  fill({"d"}, 1);
  fill({"e"}, 3);
  std::vector<Popped> all = take();
  CHECK(bodies_of(all) == Strings{"a", "b", "c", "d", "e"});
  CHECK(take().empty());

  std::ranges::sort(all, {}, &Popped::body);
  call(all[1].ack);
  CHECK(committed() == 0);
  call(all[0].ack);
  CHECK(committed() == 2);

  const GroupReport report = report_on_group(*this);
  CHECK(report.lag() == 3);
  CHECK(report.queues.at(0).in_flight == 1);
  CHECK(report.is_popped());
  CHECK(diagnose(report).empty());
}

TEST_CASE_FIXTURE(Popper, "no queue starves behind a busy one") {
  for (std::int32_t queue = 0; queue < 4; ++queue) send_batch(Strings(200, "m"), queue);
  std::set<std::int32_t> queues;
  for (int i = 0; i < 200 && queues.size() < 4; ++i)
    queues.insert(take(an_hour_ms, 1).at(0).ack.queue_id);
  CHECK(queues.size() == 4);
}

TEST_CASE_FIXTURE(Popper, "each arrival wakes one waiter, and a batch as many as it needs") {
  for (int i = 0; i < 4; ++i) park_pop(*this, popping(*this, an_hour_ms, 1));
  Peer producer = another();
  producer.send(producer.message("one", 2));
  CHECK(bodies_of(popped_from(*this, next_reply().value())) == Strings{"one"});
  CHECK(waiting_pops(*this) == 3);

  producer.send_batch({"x", "x", "x"}, 1);
  for (int i = 0; i < 3; ++i)
    CHECK(bodies_of(popped_from(*this, next_reply().value())) == Strings{"x"});
}

TEST_CASE_FIXTURE(Popper, "a waiter leaves with its connection or its topic, and takes nothing") {
  {
    Peer leaver = another();
    park_pop(leaver, popping(leaver));
  }
  REQUIRE(eventually([&] { return waiting_pops(*this) == 0; }));
  fill({"kept"});
  CHECK(bodies_of(take()) == Strings{"kept"});

  const std::int32_t parked = park_pop(*this, popping(*this));
  call(DeleteTopicRequest{topic});
  CHECK(reply_to(parked).code() == Code::topic_not_exist);
}

TEST_CASE_FIXTURE(Popper,
                  "an expired lease comes back with one more attempt, and holds nothing back") {
  fill({"slow", "quick"});
  call(take(50).at(1).ack);
  std::vector<Popped> again = await_pop(*this, popping(*this, 20));
  // The acknowledgement may have been too late.
  std::erase_if(again,
                [&](const Popped& one) { return one.body == "quick" && (call(one.ack), true); });
  CHECK(again.at(0).attempts_before == 1);
  CHECK(eventually([&] { return committed() == 2; }));

  Popped third;
  while (third.body != "slow") third = await_pop(*this, popping(*this, an_hour_ms, 1)).at(0);
  CHECK(third.attempts_before == 2);
  CHECK(third.ack.topic == "%RETRY%" + group + "_" + topic);
}

TEST_CASE_FIXTURE(Popper, "a change replaces a lease, and only the new receipt acknowledges it") {
  fill({"done", "late", "suspended"});
  const std::vector<Popped> all = take();
  const Popped done = change(*this, change(*this, all[0], an_hour_ms), an_hour_ms);
  call(done.ack);
  change(*this, all[1], 30);
  call(all[1].ack);
  CHECK(committed() == 2);
  const Popped late = await_pop(*this, popping(*this)).at(0);
  CHECK(late.body == "late");
  CHECK(late.attempts_before == 1);

  change(*this, all[2], 0, /*suspends=*/true);
  const Popped suspended = await_pop(*this, popping(*this)).at(0);
  CHECK(suspended.attempts_before == 0);
  call(late.ack);
  call(suspended.ack);
  CHECK(eventually([&] { return report_on_group(*this).lag() == 0; }));
}

TEST_CASE_FIXTURE(Popper, "a malformed, stale or foreign receipt acknowledges nothing") {
  fill({"a", "b"});
  const std::vector<Popped> all = take();
  const auto with = [&](auto edit) {
    AckRequest ack = all[0].ack;
    PopReceipt receipt = PopReceipt::parse(all[0].ack.receipt).value();
    edit(ack, receipt);
    if (ack.receipt == all[0].ack.receipt) ack.receipt = receipt.text();
    return exchange(ack).code();
  };
  CHECK(with([](auto& ack, auto&) { ack.receipt = "1 2 x"; }) == Code::system_error);
  CHECK(with([](auto& ack, auto&) { ack.topic = "none"; }) == Code::topic_not_exist);
  CHECK(with([](auto& ack, auto&) { ack.queue_id = 4; }) == Code::message_illegal);
  CHECK(with([](auto& ack, auto&) { ack.offset = 3; }) == Code::no_message);
  CHECK(with([](auto& ack, auto&) { ack.offset = 1; }) == Code::success);
  CHECK(with([](auto& ack, auto&) { ack.group = "others"; }) == Code::success);
  CHECK(with([](auto&, auto& receipt) { receipt.pop_time_ms -= 1; }) == Code::success);
  CHECK(with([](auto&, auto& receipt) { receipt.broker_name = "broker-b"; }) == Code::success);
  CHECK(with([](auto&, auto& receipt) {
          receipt.pop_time_ms = receipt.invisible_ms = INT64_MAX;
        }) == Code::success);
  CHECK(with([](auto&, auto& receipt) {
          receipt.pop_time_ms += 1, receipt.revive_queue = INT32_MIN;
        }) == Code::success);
  CHECK(with([](auto&, auto& receipt) { receipt.retry_mark = 1; }) == Code::success);
  CHECK(report_on_group(*this).lag() == 2);

  const PopReceipt receipt = PopReceipt::parse(all[0].ack.receipt).value();
  ChangeInvisibleTimeRequest unsent{all[0].ack};
  unsent.offset = 2;
  CHECK(refuses(unsent, Code::no_message));
  CHECK(refuses(BatchAckRequest{.body = "{}"}, Code::no_message));
  call(BatchAckRequest{.body = to_json(BatchAck{"broker-a",
                                                {{group,
                                                  topic,
                                                  0,
                                                  0,
                                                  0,
                                                  receipt.pop_time_ms,
                                                  an_hour_ms,
                                                  receipt.revive_queue,
                                                  {0, 1, 9}}}})});
  CHECK(committed() == 2);
}

TEST_CASE_FIXTURE(Popper, "a pop that cannot be served gets RocketMQ's code") {
  const auto with = [&](auto edit) {
    PopRequest request = popping(*this);
    edit(request);
    return exchange(request).code();
  };
  CHECK(with([](auto& pop) { pop.max_messages = 33; }) == Code::invalid_parameter);
  CHECK(with([](auto& pop) { pop.queue_id = 4; }) == Code::invalid_parameter);
  CHECK(with([](auto& pop) { pop.invisible_ms = INT64_MAX; }) == Code::invalid_parameter);
  CHECK(with([](auto& pop) { pop.topic = "none"; }) == Code::topic_not_exist);
  CHECK(with([](auto& pop) { pop.topic = half_topic; }) == Code::no_permission);
  CHECK(with([](auto& pop) { pop.expression_type = "SQL92", pop.expression = "a >"; }) ==
        Code::subscription_parse_failed);
  CHECK(with([](auto& pop) { pop.poll_ms = 5; }) == Code::polling_timeout);
}

TEST_CASE_FIXTURE(Popper, "filters pass over any number of unwanted messages, which are no lag") {
  send_batch(Strings(2000, "no"), 0, properties_of({"TAGS", "blue"}));
  send(message("tag", 0, properties_of({"TAGS", "red"})));
  PopRequest request = popping(*this);
  request.expression = "red";
  const std::vector<Popped> red = await_pop(*this, request);
  CHECK(bodies_of(red) == Strings{"tag"});
  CHECK(report_on_group(*this).lag() == 1);

  request.expression_type = "SQL92";
  request.expression = "n > 1";
  const std::int32_t parked = park_pop(*this, request);
  for (const char* n : {"1", "2"}) send(message(n, 1, properties_of({"n", n})));
  CHECK(bodies_of(popped_from(*this, reply_to(parked))) == Strings{"2"});
}

TEST_CASE_FIXTURE(Popper, "an ordered queue waits for its round, and repeats it in place") {
  fill({"a", "b", "c"});
  const std::vector<Popped> first = pop(*this, in_order("1"));
  CHECK(bodies_of(first) == Strings{"a", "b"});
  CHECK(pop(*this, in_order("2")).empty());
  const std::vector<Popped> same = pop(*this, in_order("1"));
  CHECK(same.at(1).attempts_before == 0);

  AckRequest outside = same[0].ack;
  PopReceipt receipt = PopReceipt::parse(same[0].ack.receipt).value();
  receipt.offset = outside.offset = 2;
  outside.receipt = receipt.text();
  CHECK(refuses(outside, Code::message_illegal));

  call(same[0].ack);
  const std::int32_t parked = park_pop(*this, in_order("3"));
  change(*this, same[1], 10);
  const std::vector<Popped> next = popped_from(*this, reply_to(parked));
  CHECK(bodies_of(next) == Strings{"b", "c"});
  CHECK(next.at(0).attempts_before == 1);
  CHECK(next.at(1).attempts_before == 0);

  call(same[1].ack);
  CHECK(committed() == 1);
  fill({"d"});
  const std::int32_t blocked = park_pop(*this, in_order("4"));
  call(next[1].ack);
  call(next[0].ack);
  CHECK(bodies_of(popped_from(*this, reply_to(blocked))) == Strings{"d"});
}

TEST_CASE_FIXTURE(Popper, "a priority topic is popped from its highest queue down") {
  call(CreateTopicRequest{
      .topic = topic, .read_queues = 4, .write_queues = 4, .attributes = "+message.type=PRIORITY"});
  for (const char* rank : {"1", "9", "0", "2"})
    send(message(rank, 0, properties_of({"_SYS_MSG_PRIORITY_", rank})));
  for (const char* rank : {"9", "2", "1", "0"}) CHECK(take(an_hour_ms, 1).at(0).body == rank);
}

TEST_CASE_FIXTURE(Popper, "a peek and a notification lease nothing") {
  CHECK(exchange(PeekRequest{popping(*this)}).code() == Code::pull_not_found);
  NotificationRequest notification{popping(*this)};
  CHECK_FALSE(call(notification).has_message);
  notification.poll_ms = an_hour_ms;
  const std::int32_t parked = start(notification);
  fill({"a", "b"}, 2);
  CHECK(decoded<NotificationResponse>(reply_to(parked)).has_message);
  CHECK(committed(2) == -1);

  take(an_hour_ms, 1);
  const Reply peeked = exchange(PeekRequest{popping(*this)});
  CHECK(bodies_of(popped_from(*this, peeked)) == Strings{"b"});
  CHECK(decoded<PopResponse>(peeked).rest == 1);
  CHECK(bodies_of(take()) == Strings{"b"});
}

TEST_CASE_FIXTURE(Popper,
                  "a notification does not sleep through what lies beyond its filter's reach") {
  fill(Strings(801, "unwanted"));
  NotificationRequest notification{popping(*this)};
  notification.expression = "wanted";
  notification.poll_ms = an_hour_ms;
  CHECK(call(notification).has_message);
}

TEST_CASE_FIXTURE(Popper, "a topic's retries are deleted with it") {
  fill({"old"});
  take(1);
  REQUIRE(eventually([&] { return committed() == 1; }));
  call(DeleteTopicRequest{.topic = topic});
  create_topic(4);
  CHECK(take().empty());
}

TEST_CASE_FIXTURE(Popper, "a reset reaches a waiter, and no late acknowledgement undoes it") {
  fill({"a", "b", "c"});
  const std::vector<Popped> before = take();
  const std::int32_t parked = park_pop(*this, popping(*this, an_hour_ms, 1));
  call(ResetOffsetRequest{.topic = topic, .group = group, .time_ms = 0});
  const Popped again = popped_from(*this, reply_to(parked)).at(0);
  CHECK(again.body == "a");
  for (const Popped& old : before) call(old.ack);
  CHECK(committed() == 0);
  call(again.ack);
  CHECK(committed() == 1);

  const Popped leased = take(an_hour_ms, 1).at(0);
  call(ResetOffsetRequest{.topic = topic, .group = group, .time_ms = -1});
  call(leased.ack);
  CHECK(committed() == 3);
  CHECK(take().empty());
}

TEST_CASE_FIXTURE(Popper, "members are assigned queues to pull, or all of them to pop") {
  Peer second = another();
  join("one");
  second.join("two");
  const auto assigned = [&](std::string_view client, std::string_view strategy = "AVG") {
    std::string queues;
    const std::string body =
        call(
            QueryAssignmentRequest{
                .body = fmt::format(
                    R"({{"topic":"{}","consumerGroup":"{}","clientId":"{}","strategyName":"{}","messageModel":"CLUSTERING"}})",
                    topic, group, client, strategy)})
            .body;
    for (std::size_t at = 0; (at = body.find("queueId\":", at + 1)) != std::string::npos;) {
      queues += std::to_string(std::stoi(body.substr(at + 9))) + " ";
    }
    return queues + (contains(body, "POP") ? "POP" : contains(body, "PULL") ? "PULL" : body);
  };
  CHECK(assigned("two") == "2 3 PULL");
  CHECK(assigned("two", "AVG_BY_CIRCLE") == "1 3 PULL");
  CHECK(assigned("two", "OTHER") == "{}");

  const auto mode = [&](const std::string& name, int shared) {
    return SetRequestModeRequest{
        .body = fmt::format(
            R"({{"topic":"{}","consumerGroup":"{}","mode":"POP","popShareQueueNum":{}}})", name,
            group, shared)};
  };
  CHECK(refuses(mode("%RETRY%" + group, 1), Code::no_permission));
  call(mode(topic, 1));
  CHECK(assigned("one") == "-1 POP");
  Peer third = another();
  third.join("zero");
  CHECK(assigned("zero") == "0 1 3 POP");
}

}  // namespace
}  // namespace ramjet::test
