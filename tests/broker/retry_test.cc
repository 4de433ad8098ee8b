#include <doctest/doctest.h>

#include "tests/broker/held.h"
#include "tests/support/eventually.h"

namespace ramjet::test {
namespace {

using namespace protocol;

struct Retrying : Holder {
  Peer retries() const { return on_topic("%RETRY%" + group); }
  Peer dead_letters() const { return on_topic("%DLQ%" + group); }

  /// What an ordered consumer does with a message that it gives up on.
  void send_to_retry_topic(std::string_view body, std::int32_t reconsume_times) {
    Peer peer = retries();
    const std::string properties = properties_of({"RETRY_TOPIC", topic, "DELAY", "1"});
    SendRequest request = peer.message(body, 0, properties);
    request.reconsume_times = reconsume_times;
    request.max_reconsume_times = 2;
    peer.send(request);
  }
};

TEST_CASE_FIXTURE(Retrying,
                  "a message sent back returns later each time, and ends as a dead letter") {
  const std::string properties = properties_of({"TAGS", "red", "UNIQ_KEY", "K1", "note", "kept"});
  SendRequest request = message("poison", 2, properties);
  request.flag = 7;
  request.sys_flag = sys_flag::compressed;
  request.born_time_ms = 1234;
  const Receipt original = send(request);
  const std::int32_t born_port = pull(from(0, 2)).records.at(0).born_host.port;

  const auto check_copy = [&](const RecordView& copy, int reconsume_times) {
    CHECK(copy.body == "poison");
    CHECK(copy.reconsume_times == reconsume_times);
    CHECK(copy.flag == 7);
    CHECK(copy.sys_flag == sys_flag::compressed);
    CHECK(copy.born_time_ms == 1234);
    CHECK(copy.born_host.port == born_port);
    CHECK(property_of(copy, "RETRY_TOPIC") == topic);
    CHECK(property_of(copy, "ORIGIN_MESSAGE_ID") == original.message_id);
    CHECK(property_of(copy, "UNIQ_KEY") == "K1");
    CHECK(property_of(copy, "note") == "kept");
  };
  std::int64_t log_offset = original.log_offset;
  for (int attempt = 0; attempt < 3; ++attempt) {
    CAPTURE(attempt);
    const std::int64_t sent_back_at = wall_time_ms();
    on_topic(topic).call(sending_back(log_offset, 0, 3));
    const Pulled pulled = retries().await(attempt);
    const RecordView& copy = pulled.records.at(0);
    check_copy(copy, attempt + 1);
    CHECK(property_of(copy, "DELAY") == std::to_string(3 + attempt));
    CHECK(copy.store_time_ms >= sent_back_at + 20 * (3 + attempt));
    log_offset = copy.log_offset;
  }

  call(sending_back(log_offset, 0, 3));
  check_copy(dead_letters().pull(dead_letters().from(0)).records.at(0), 4);
  outwait();
  Peer retried = retries();
  CHECK(retried.pull(retried.from(0, 0, "red")).records.size() == 3);
  CHECK(dead_letters().max_offset() == 1);
  CHECK(max_offset(2) == 1);
  for (const std::string& name : {retried.topic, dead_letters().topic}) {
    CHECK(eventually([&] {
      return route_of(node(), name).queues == std::vector<QueueData>{{"broker-a", 1, 1, 6}};
    }));
  }
}

TEST_CASE_FIXTURE(Retrying,
                  "a send-back may name its level, and a negative one means a dead letter") {
  call(sending_back(send(message("dead")).log_offset, -1));
  CHECK(dead_letters().await(0).bodies() == Strings{"dead"});

  call(sending_back(send(message("in an hour")).log_offset, INT32_MAX));
  call(sending_back(send(message("soon")).log_offset, 1));
  // The level that a message once waited at is not that of its retry.
  send_with("was delayed", {"DELAY", "1"}, 1);
  call(sending_back(await(0, 1).records.at(0).log_offset, 5));
  send_with("was a timer", {"TIMER_DELAY_MS", "1"}, 1);
  call(sending_back(await(1, 1).records.at(0).log_offset, 5));
  REQUIRE(end(send_half("was a half", {}, 1), Answer::commit) == Code::success);
  call(sending_back(await(2, 1).records.at(0).log_offset, 5));

  outwait();
  const Pulled retried = retries().await(0);
  REQUIRE(retried.bodies() == Strings{"soon", "was delayed", "was a timer", "was a half"});
  CHECK(property_of(retried.records[1], "DELAY") == "5");
  CHECK(max_offset(1) == 3);
}

TEST_CASE_FIXTURE(Retrying, "a group's own limit holds where the request has none") {
  create_group({.retry_max_times = 2});
  for (const std::int32_t reconsume_times : {1, 2, INT32_MAX}) {
    const std::string body = std::to_string(reconsume_times);
    SendRequest request = message(body);
    request.reconsume_times = reconsume_times;
    call(sending_back(send(request).log_offset));
  }
  CHECK(retries().await(0).bodies() == Strings{"1"});
  CHECK(dead_letters().await(0).bodies() == Strings{"2", "2147483647"});
}

TEST_CASE_FIXTURE(Retrying, "a group with no retry queues drops what it sends back") {
  create_group({.retry_queues = 0});
  call(sending_back(send(message("dropped")).log_offset));
  outwait();
  CHECK(retries().max_offset() == 0);
  CHECK(dead_letters().max_offset() == 0);
}

TEST_CASE_FIXTURE(
    Retrying, "a plain send to a retry topic is a dead letter past the limit, or under a lock") {
  send_to_retry_topic("at the limit", 2);
  send_to_retry_topic("past the limit", 3);

  const std::string locks = to_json(QueueLocks{group, "client", {{topic, "broker-a", 1}}});
  call(LockQueuesRequest{locks});
  send_to_retry_topic("locked", 0);
  call(UnlockQueuesRequest{locks});
  send_to_retry_topic("unlocked", 0);

  outwait();
  CHECK(retries().await(0).bodies() == Strings{"at the limit", "unlocked"});
  CHECK(dead_letters().await(0).bodies() == Strings{"past the limit", "locked"});
}

TEST_CASE_FIXTURE(Retrying,
                  "a send-back takes only the start of a record that a consumer can have") {
  const Receipt real = send(message("real"));
  std::vector<std::int64_t> offsets = offsets_around(real.log_offset);
  offsets.insert(offsets.end(), {forge_first_of(topic), send_half("half").log_offset,
                                 send_with("delayed", {"DELAY", "6"}).log_offset,
                                 send_with("timer", {"TIMER_DELAY_SEC", "3600"}).log_offset,
                                 // The log starts with a change to the catalog.
                                 0});
  for (const std::int64_t offset : offsets) {
    CAPTURE(offset);
    CHECK(refuses(sending_back(offset, 1), Code::system_error));
    CHECK(refuses(sending_back(offset, -1), Code::system_error));
  }

  call(sending_back(real.log_offset, 1));
  outwait();
  CHECK(retries().await(0).bodies() == Strings{"real"});
  CHECK(dead_letters().max_offset() == 0);
}

TEST_CASE_FIXTURE(Retrying, "an acknowledged send-back is retried once, whatever restarts follow") {
  Strings bodies;
  for (const Stop stop : {Stop::by_kill, Stop::cleanly, Stop::by_kill}) {
    bodies.push_back(std::to_string(bodies.size()));
    call(sending_back(send(message(bodies.back())).log_offset, 5));
    restart(stop);
  }
  outwait();
  CHECK(retries().await(0).bodies() == bodies);
}

TEST_CASE("a send-back needs a group") {
  Holder holder(Settings{{"broker.auto_create_groups", "false"}});
  const Receipt receipt = holder.send(holder.message("x"));
  holder.group = "unknown";
  CHECK(holder.refuses(holder.sending_back(receipt.log_offset), Code::subscription_group_not_exist,
                       "unknown"));
}

}  // namespace
}  // namespace ramjet::test
