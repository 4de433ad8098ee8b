#include <doctest/doctest.h>

#include <algorithm>

#include "tests/broker/held.h"
#include "tests/support/eventually.h"

namespace ramjet::test {
namespace {

using namespace protocol;

/// Asks about a half within moments, and `limit` times.
Settings quick_checks(int limit) {
  return {{"broker.transaction_timeout", "50ms"},
          {"broker.transaction_check_interval", "50ms"},
          {"broker.transaction_check_limit", std::to_string(limit)}};
}

struct Checking : Holder {
  Checking() : Holder(quick_checks(10'000)) {}
};

struct Discarding : Holder {
  Discarding() : Holder(quick_checks(2)) {}

  /// Waits for the half that is discarded as this one, counted from 0. Yields its log offset.
  std::int64_t await_discarded(std::int64_t index) const {
    return on_topic(discarded_half_topic).await(index).records.at(0).log_offset;
  }
};

/// A live member of a producer group.
Peer producer_of(const Holder& holder, const std::string& group, const std::string& client_id) {
  Peer peer = holder.on_topic(holder.topic);
  peer.call(
      HeartbeatRequest{to_json(Heartbeat{.client_id = client_id, .producer_groups = {group}})});
  return peer;
}

/// The broker's next question to a producer.
struct Check {
  explicit Check(Peer& producer)
      : request(producer.next_request()), half(parse_record(request.frame().body).value()) {
    CHECK(request.frame().header.code == 39);
    CHECK(request.frame().header.flag == Header::one_way_flag);
    CHECK(half.crc_matches());
  }

  std::string field(std::string_view name) const {
    return std::string(request.frame().header.find(name));
  }

  Reply request;
  RecordView half;
};

TEST_CASE_FIXTURE(Holder, "a half is invisible until its commit, and then arrives as it was sent") {
  const Receipt half = send_half("order", {"TAGS", "red", "UNIQ_KEY", "K1", "note", "kept"}, 2);
  CHECK(half.queue_id == 2);
  CHECK(half.unique_key == "K1");
  CHECK(on_topic(half_topic).await(half.queue_offset).records.at(0).log_offset == half.log_offset);
  const std::int32_t parked = park(from(0, 2, "red"));
  call(ending(half, Answer::unknown));
  CHECK(max_offset(2) == 0);

  send_one_way(ending(half, Answer::commit));
  const Pulled pulled(reply_to(parked));
  REQUIRE(pulled.bodies() == Strings{"order"});
  const RecordView& record = pulled.records[0];
  CHECK(record.topic == topic);
  CHECK(record.sys_flag == sys_flag::transaction_commit);
  CHECK(record.prepared_transaction_offset == half.log_offset);
  CHECK(property_of(record, "TRAN_MSG") == "true");
  CHECK(property_of(record, "UNIQ_KEY") == "K1");
  CHECK(property_of(record, "note") == "kept");
  CHECK(property_of(record, "REAL_TOPIC") == "");
  CHECK(property_of(record, "REAL_QID") == "");
  CHECK(replies_held() == 0);
}

TEST_CASE_FIXTURE(Holder, "commits and rollbacks both leave op records, which RocketMQ can read") {
  const Receipt open = send_half("open");
  CHECK(end(send_half("committed"), Answer::commit) == Code::success);
  CHECK(end(send_half("rolled back"), Answer::rollback) == Code::success);
  CHECK(open.queue_offset == 0);

  Peer ops = on_topic("RMQ_SYS_TRANS_OP_HALF_TOPIC");
  std::string named;
  CHECK(eventually([&] {
    named.clear();
    for (const std::string& body : ops.pull(ops.from(0, 0, "d")).bodies()) named += body;
    std::erase(named, ',');
    std::ranges::sort(named);
    return named.size() >= 2;
  }));
  CHECK(named == "12");
  CHECK(await(0).bodies() == Strings{"committed"});
}

TEST_CASE_FIXTURE(Holder, "the first final answer wins, across restarts too") {
  std::vector<Receipt> decided;
  Strings delivered;
  for (const Stop stop : {Stop::by_kill, Stop::cleanly, Stop::by_kill}) {
    const Receipt open = send_half(delivered.emplace_back("outlasted a restart"));
    CHECK(end(decided.emplace_back(send_half("rolled back")), Answer::rollback) == Code::success);
    CHECK(end(decided.emplace_back(send_half("committed")), Answer::commit) == Code::success);
    delivered.insert(delivered.end() - 1, "committed");
    restart(stop);

    CHECK(end(decided.emplace_back(open), Answer::commit) == Code::success);
    for (const Receipt& half : decided) {
      CHECK(end(half, Answer::commit) != Code::success);
      CHECK(end(half, Answer::rollback) != Code::success);
    }
    CHECK(await(0).bodies() == delivered);
  }
}

TEST_CASE_FIXTURE(Holder, "of answers that race from several connections, just one counts") {
  std::vector<Peer> rivals;
  for (int i = 0; i < 4; ++i) rivals.push_back(on_topic(topic));
  const auto answer_of = [](std::size_t turn) {
    return turn % 2 ? Answer::commit : Answer::rollback;
  };
  Strings committed;
  for (std::size_t round = 0; round < 30; ++round) {
    const Receipt half = send_half(std::to_string(round));
    for (std::size_t i = 0; i < rivals.size(); ++i)
      rivals[i].start(ending(half, answer_of(round + i)));
    int winners = 0;
    for (std::size_t i = 0; i < rivals.size(); ++i) {
      if (rivals[i].next_reply().value().code() != Code::success) continue;
      ++winners;
      if (answer_of(round + i) == Answer::commit) committed.push_back(std::to_string(round));
    }
    CHECK(winners == 1);
  }
  CHECK(pull(from(0)).bodies() == committed);
}

TEST_CASE_FIXTURE(Holder, "an answer must name a real half, by both its offsets and its group") {
  const Receipt half = send_half("real");
  const Receipt other = send_half("other");
  std::vector<std::int64_t> offsets = offsets_around(half.log_offset);
  // All but the other half are first in their queues, as the real one is.
  offsets.insert(offsets.end(),
                 {other.log_offset, forge_first_of(half_topic), 0,
                  send_with("plain", {"PGROUP", "producers"}, 1).log_offset,
                  send_with("delayed", {"PGROUP", "producers", "DELAY", "6"}).log_offset});
  for (const Answer answer : {Answer::commit, Answer::rollback}) {
    for (const std::int64_t offset : offsets) {
      CAPTURE(offset);
      Receipt wrong = half;
      wrong.log_offset = offset;
      CHECK(end(wrong, answer) == Code::system_error);
    }
    for (const std::int64_t offset : {INT64_MIN, std::int64_t{-1}, other.queue_offset, INT64_MAX}) {
      CAPTURE(offset);
      Receipt wrong = half;
      wrong.queue_offset = offset;
      CHECK(end(wrong, answer) == Code::system_error);
    }
    auto stranger = ending(half, answer);
    stranger.producer_group = "strangers";
    CHECK(refuses(stranger, Code::system_error, "producerGroup"));
  }
  CHECK(end(half, Answer{4}) != Code::success);

  CHECK(end(half, Answer::commit) == Code::success);
  CHECK(end(other, Answer::commit) == Code::success);
  CHECK(await(0).bodies() == Strings{"real", "other"});
}

TEST_CASE_FIXTURE(Holder, "a half with a delay or a timer gets 13") {
  for (const char* delay : {"DELAY", "TIMER_DELAY_SEC", "TIMER_DELAY_MS", "TIMER_DELIVER_MS"}) {
    const std::string properties = properties_of({"TRAN_MSG", "true", "PGROUP", "p", delay, "1"});
    CHECK_MESSAGE(refuses(message("x", 0, properties), Code::message_illegal), std::string(delay));
  }
}

TEST_CASE_FIXTURE(Holder, "a consumer's own retry of a committed message is not a half again") {
  Peer retries = on_topic("%RETRY%" + group);
  const std::string properties = properties_of({"TRAN_MSG", "true", "PGROUP", "p", "DELAY", "1"});
  SendRequest request = retries.message("again", 0, properties);
  request.reconsume_times = 1;
  retries.send(request);
  CHECK(retries.await(0).bodies() == Strings{"again"});
}

TEST_CASE_FIXTURE(Holder,
                  "transaction bits alone make no message that a restart treats differently") {
  std::int64_t accepted = 0;
  const Receipt half = send_half("open", {}, 1);
  for (const std::int32_t bits : {sys_flag::transaction_prepared, sys_flag::transaction_commit,
                                  sys_flag::transaction_rollback}) {
    SendRequest request = message("flagged");
    request.sys_flag = bits;
    accepted += exchange(request).code() == Code::success;
  }
  const std::int64_t visible = max_offset();
  CHECK(visible + on_topic(half_topic).max_offset() - 1 == accepted);
  restart(Stop::by_kill);
  CHECK(max_offset() == visible);
  CHECK(end(half, Answer::commit) == Code::success);
}

TEST_CASE_FIXTURE(Holder, "a commit does not bring back a deleted topic") {
  const Receipt half = send_half("orphan");
  call(DeleteTopicRequest{topic});
  end(half, Answer::commit);
  CHECK(std::ranges::count(all_topics(), topic) == 0);
  create_topic();
  restart(Stop::by_kill);
  CHECK(end(half, Answer::commit) != Code::success);
  CHECK(max_offset() == 0);
}

TEST_CASE("halves are refused when transactions are off, or too many are open") {
  const std::string half = properties_of({"TRAN_MSG", "true", "PGROUP", "producers"});
  Holder off(Settings{{"broker.transactions", "false"}});
  CHECK(off.refuses(off.message("x", 0, half), Code::no_permission, "broker.transactions"));

  Holder full(Settings{{"broker.max_open_transactions", "3"}});
  std::vector<Receipt> open;
  REQUIRE(eventually([&] {
    const Reply reply = full.exchange(full.message("x", 0, half));
    if (reply.code() == Code::success) open.emplace_back(reply);
    return contains(reply.frame().header.remark, "broker.max_open_transactions");
  }));
  CHECK(open.size() >= 3);
  for (const Receipt& each : open) CHECK(full.end(each, Answer::rollback) == Code::success);
  CHECK(eventually(
      [&] { return full.exchange(full.message("x", 0, half)).code() == Code::success; }));
}

TEST_CASE_FIXTURE(Checking,
                  "a producer of the group is asked about an open half until it answers") {
  Peer stranger = producer_of(*this, "strangers", "a");
  Peer producer = producer_of(*this, "producers", "b");
  const std::int64_t sent_at = wall_time_ms();
  const Receipt half = send_half("open",
                                 {"UNIQ_KEY", "K1", "TRANSACTION_CHECK_TIMES", "9999", "REAL_TOPIC",
                                  "forged", "__transactionId__", "forged"},
                                 2);
  for (const char* times : {"1", "2"}) {
    const Check check(producer);
    CHECK(wall_time_ms() >= sent_at + 50);
    CHECK(check.field("commitLogOffset") == std::to_string(half.log_offset));
    CHECK(check.field("tranStateTableOffset") == std::to_string(half.queue_offset));
    CHECK(check.field("offsetMsgId") == half.message_id);
    CHECK(check.field("msgId") == "K1");
    CHECK(check.field("transactionId") == "K1");
    CHECK(check.field("bname") == "broker-a");
    CHECK(check.half.topic == topic);
    CHECK(check.half.queue_id == 2);
    CHECK(check.half.body == "open");
    CHECK(property_of(check.half, "PGROUP") == "producers");
    CHECK(property_of(check.half, "TRANSACTION_CHECK_TIMES") == times);
    CHECK_FALSE(contains(check.half.properties, "forged"));
    producer.send_one_way(ending(half, Answer::unknown));
  }
  CHECK(on_topic(half_topic).max_offset() == 1);

  producer.finish_sending();
  Peer successor = producer_of(*this, "producers", "c");
  CHECK(Check(successor).half.body == "open");
  successor.call(ending(half, Answer::commit));
  CHECK(await(0, 2).bodies() == Strings{"open"});
  stranger.max_offset();
  CHECK(stranger.requests_held() == 0);
}

TEST_CASE_FIXTURE(Checking,
                  "after a restart, open halves are asked about and decided ones are not") {
  const Receipt first = send_half("open");
  CHECK(end(send_half("committed"), Answer::commit) == Code::success);
  CHECK(end(send_half("rolled back"), Answer::rollback) == Code::success);
  for (const Stop stop : {Stop::by_kill, Stop::cleanly}) {
    restart(stop);
    Peer producer = producer_of(*this, "producers", "a");
    for (int i = 0; i < 3; ++i) {
      CHECK(Check(producer).field("commitLogOffset") == std::to_string(first.log_offset));
    }
  }
}

TEST_CASE_FIXTURE(Checking, "an immune half is asked about only after its time, and then must be") {
  Peer producer = producer_of(*this, "producers", "a");
  const std::int64_t sent_at = wall_time_ms();
  const Receipt half = send_half("immune", {"CHECK_IMMUNITY_TIME_IN_SECONDS", "1"});
  const Receipt lasting =
      send_half("lasting", {"CHECK_IMMUNITY_TIME_IN_SECONDS", "9223372036854775807"});
  CHECK(Check(producer).half.body == "immune");
  CHECK(wall_time_ms() >= sent_at + 1000);
  CHECK(Check(producer).half.body == "immune");

  auto answer = ending(half, Answer::commit);
  CHECK(refuses(answer, Code::illegal_operation));
  answer.answers_check = true;
  call(answer);
  CHECK(end(lasting, Answer::commit) == Code::success);
  CHECK(await(0).bodies() == Strings{"immune", "lasting"});
}

TEST_CASE_FIXTURE(Discarding, "a half is discarded at the check limit, and can be resumed") {
  Peer producer = producer_of(*this, "producers", "a");
  const Receipt half = send_half("forgotten", {"UNIQ_KEY", "K1"}, 2);
  const std::int64_t discarded = await_discarded(0);
  producer.max_offset();
  CHECK(producer.requests_held() == 2);
  CHECK(end(half, Answer::commit) != Code::success);

  node().settings["broker.transaction_check_limit"] = "10000";
  restart(Stop::by_kill);
  CHECK(end(half, Answer::commit) != Code::success);
  producer = producer_of(*this, "producers", "a");
  call(resuming(discarded));
  const Check check(producer);
  CHECK(check.field("transactionId") == "K1");
  CHECK(property_of(check.half, "TRANSACTION_CHECK_TIMES") == "1");

  Receipt resumed = half;
  resumed.log_offset = std::stoll(check.field("commitLogOffset"));
  resumed.queue_offset = std::stoll(check.field("tranStateTableOffset"));
  CHECK(end(resumed, Answer::commit) == Code::success);
  CHECK(await(0, 2).bodies() == Strings{"forgotten"});
  CHECK(on_topic(discarded_half_topic).max_offset() == 1);
}

TEST_CASE_FIXTURE(Discarding, "only a discarded half can be resumed") {
  const Receipt half = send_half("nobody to ask");
  std::vector<std::int64_t> offsets = offsets_around(await_discarded(0));
  offsets.insert(offsets.end(),
                 {half.log_offset, forge_first_of(discarded_half_topic), 0,
                  send_with("plain", {"TRAN_MSG", "false", "PGROUP", "producers"}).log_offset,
                  send_with("delayed", {"PGROUP", "producers", "DELAY", "6"}).log_offset});
  for (const std::int64_t offset : offsets) {
    CAPTURE(offset);
    CHECK(exchange(resuming(offset)).code() != Code::success);
  }
  for (const std::string& id : {std::string("7F"), std::string(32, 'Z'), std::string(1000, '0')}) {
    CHECK(exchange(ResumeHalfRequest{id}).code() != Code::success);
  }
  CHECK(on_topic(half_topic).max_offset() == 1);
}

}  // namespace
}  // namespace ramjet::test
