#include <absl/strings/escaping.h>
#include <doctest/doctest.h>

#include <algorithm>
#include <filesystem>
#include <functional>
#include <numeric>
#include <random>

#include "tests/broker/held.h"
#include "tests/support/eventually.h"

namespace ramjet::test {
namespace {

using namespace protocol;

std::string ms_from_now(Duration time) { return std::to_string(wall_time_ms() + time / 1ms); }

std::int64_t due_time_of(const RecordView& record) {
  return std::stoll(property_of(record, "TIMER_OUT_MS"));
}

/// With padding, as the Java broker makes one.
std::string handle_of(const std::string& text) {
  std::string handle = absl::WebSafeBase64Escape(text);
  return handle.append((4 - handle.size() % 4) % 4, '=');
}

/// Sends a timer and has `prevent` act on it, with ever longer delays until that ends before the
/// timer is due. Each try has a new topic. Yields the due time.
std::int64_t beat_a_timer(Holder& holder, const std::function<void(const Receipt&)>& prevent) {
  for (Duration delay = 250ms;; delay *= 2) {
    holder.topic += "-";
    holder.create_topic();
    const std::int64_t due_ms = wall_time_ms() + delay / 1ms;
    prevent(holder.send_with("prevented", {"TIMER_DELIVER_MS", std::to_string(due_ms)}));
    if (wall_time_ms() < due_ms) return due_ms;
  }
}

TEST_CASE_FIXTURE(Holder,
                  "a delayed message wakes a parked pull after its level's time, as it was sent") {
  const std::int32_t parked = park(from(0, 2, "red"));
  const std::string properties =
      properties_of({"DELAY", "5", "TAGS", "red", "UNIQ_KEY", "K1", "note", "kept"});
  SendRequest request = message("later", 2, properties);
  request.flag = 7;
  request.born_time_ms = 1234;
  const std::int64_t sent_at = wall_time_ms();
  const Receipt receipt = send(request);
  CHECK(receipt.unique_key == "K1");
  CHECK(receipt.recall_handle == "");

  const Pulled pulled(reply_to(parked));
  CHECK(wall_time_ms() >= sent_at + 100);
  REQUIRE(pulled.bodies() == Strings{"later"});
  const RecordView& record = pulled.records[0];
  CHECK(record.store_time_ms >= sent_at + 100);
  CHECK(record.topic == topic);
  CHECK(record.queue_id == 2);
  CHECK(record.flag == 7);
  CHECK(record.born_time_ms == 1234);
  CHECK(record.prepared_transaction_offset == receipt.log_offset);
  CHECK(property_of(record, "DELAY") == "5");
  CHECK(property_of(record, "REAL_TOPIC") == topic);
  CHECK(property_of(record, "REAL_QID") == "2");
  CHECK(property_of(record, "UNIQ_KEY") == "K1");
  CHECK(property_of(record, "note") == "kept");

  const Pulled held = on_topic("SCHEDULE_TOPIC_XXXX").await(receipt.queue_offset, 4);
  CHECK(held.records.at(0).log_offset == receipt.log_offset);
}

TEST_CASE_FIXTURE(Holder, "each level keeps its order, and one past the last counts as the last") {
  for (const char* level : {"6", "7", "2147483647"}) send_with("in an hour", {"DELAY", level});
  Strings bodies;
  while (bodies.size() < 30) {
    bodies.push_back(std::to_string(bodies.size()));
    start(message(bodies.back(), 0, properties_of({"DELAY", "2"})));
  }
  outwait();
  CHECK(await(0).bodies() == bodies);
  CHECK(on_topic("SCHEDULE_TOPIC_XXXX").max_offset(5) == 3);
}

TEST_CASE_FIXTURE(Holder, "timers come in the order of their milliseconds, and none early") {
  std::vector<int> delays(30);
  std::iota(delays.begin(), delays.end(), 200);
  std::ranges::shuffle(delays, std::mt19937(1));
  const std::int64_t base_ms = wall_time_ms();
  for (const int delay : delays) {
    const std::string due = std::to_string(base_ms + delay);
    send_with(due, {"TIMER_DELIVER_MS", due}, 1);
  }
  const bool were_sent_in_time = wall_time_ms() < base_ms + 200;

  outwait(base_ms + 230);
  const Pulled pulled = await(0, 1);
  REQUIRE(pulled.records.size() == delays.size());
  for (const RecordView& record : pulled.records) {
    CHECK(record.store_time_ms >= std::stoll(std::string(record.body)));
    if (!were_sent_in_time) continue;
    CHECK(property_of(record, "TIMER_OUT_MS") == record.body);
    CHECK(property_of(record, "REAL_TOPIC") == topic);
    CHECK(property_of(record, "REAL_QID") == "1");
  }
  if (were_sent_in_time) CHECK(std::ranges::is_sorted(pulled.bodies()));
}

TEST_CASE_FIXTURE(Holder, "a level comes before seconds, then milliseconds, then a moment") {
  const std::string far = ms_from_now(1h);
  const std::int64_t before = wall_time_ms();
  send_with("level", {"TIMER_DELAY_SEC", "3600", "DELAY", "1", "TIMER_DELIVER_MS", far}, 0);
  send_with("seconds", {"TIMER_DELAY_MS", "3600000", "TIMER_DELAY_SEC", "1", "DELAY", "0"}, 1);
  send_with("milliseconds", {"TIMER_DELAY_MS", "50", "TIMER_DELIVER_MS", far}, 2);
  const std::int64_t after = wall_time_ms();

  CHECK(property_of(await(0, 0).records.at(0), "TIMER_DELAY_SEC") == "");
  for (const auto& [queue_id, delay_ms] : {std::pair{1, 1000}, {2, 50}}) {
    const Pulled pulled = await(0, queue_id);
    const std::int64_t due_ms = due_time_of(pulled.records.at(0));
    CHECK(due_ms >= before + delay_ms);
    CHECK(due_ms <= after + 1 + delay_ms);
    CHECK(pulled.records[0].store_time_ms >= due_ms);
  }
}

TEST_CASE_FIXTURE(Holder,
                  "a time that has passed delivers at once, as does a timer that is sent again") {
  send_with("1970", {"TIMER_DELIVER_MS", "1"});
  send_with("just now", {"TIMER_DELIVER_MS", ms_from_now(-1ms)});
  send_with("no delay", {"TIMER_DELAY_MS", "0"});
  send_with("negative", {"TIMER_DELAY_SEC", "-9223372036854775808"});
  send_with("has waited", {"TIMER_DELAY_SEC", "3600", "TIMER_OUT_MS", "1"});
  CHECK(max_offset() == 5);
}

TEST_CASE("a delay that is no number, overflows or passes the limit gets 13") {
  Holder holder(Settings{{"broker.max_timer_delay", "24h"}});
  for (const Strings& bad :
       std::vector<Strings>{{"DELAY", "soon"},
                            {"DELAY", "1.5"},
                            {"DELAY", "99999999999999999999"},
                            {"TIMER_DELAY_SEC", "1s"},
                            {"TIMER_DELAY_SEC", "86401"},
                            // Times 1000, these wrap around to a negative number and to 384.
                            {"TIMER_DELAY_SEC", "9223372036854776"},
                            {"TIMER_DELAY_SEC", "18446744073709552"},
                            {"TIMER_DELAY_SEC", "9223372036854775807"},
                            {"TIMER_DELAY_MS", "0x10"},
                            {"TIMER_DELAY_MS", "86400001"},
                            {"TIMER_DELAY_MS", "9223372036854775807"},
                            {"TIMER_DELAY_MS", "9223372036854775808"},
                            {"TIMER_DELIVER_MS", "tomorrow"},
                            {"TIMER_DELIVER_MS", ms_from_now(25h)},
                            {"TIMER_DELIVER_MS", "9223372036854775807"}}) {
    INFO(bad[0], "=", bad[1]);
    CHECK(holder.refuses(holder.message("x", 0, properties_of(bad)), Code::message_illegal));
  }
  holder.send_with("at the limit", {"TIMER_DELAY_SEC", "86400"});
  holder.outwait();
  CHECK(holder.max_offset() == 0);
}

TEST_CASE_FIXTURE(Holder, "the largest messages that are accepted for later are delivered") {
  const std::string body = noise(4_MiB);
  send_with(body, {"TIMER_DELAY_MS", "10"}, 1);
  CHECK((await(0, 1).bodies() == Strings{body}));

  std::int64_t accepted = 0;
  for (std::size_t size = max_properties_bytes - 700; size < max_properties_bytes; size += 10) {
    for (const char* kind : {"DELAY", "TIMER_DELAY_MS"}) {
      const std::string properties = properties_of({kind, "1", "big", std::string(size, 'x')});
      const Code code = exchange(message("x", 0, properties)).code();
      CHECK((code == Code::success || code == Code::message_illegal));
      accepted += code == Code::success;
    }
  }
  outwait();
  CHECK(accepted > 0);
  CHECK(max_offset() == accepted);
}

TEST_CASE_FIXTURE(Holder,
                  "a recalled timer never comes, even after a restart, and its neighbours do") {
  std::optional<Stop> stop;
  SUBCASE("no restart") {}
  SUBCASE("a clean one") { stop = Stop::cleanly; }
  SUBCASE("a kill") { stop = Stop::by_kill; }
  Code code{};
  const std::int64_t due_ms = beat_a_timer(*this, [&](const Receipt& timer) {
    std::string text;
    REQUIRE(absl::WebSafeBase64Unescape(timer.recall_handle, &text));
    CHECK(timer.recall_handle == handle_of(text));
    const Reply reply = exchange(recalling(timer.recall_handle));
    code = reply.code();
    if (code != Code::success) return;
    CHECK(text.starts_with(fmt::format("v1 {} broker-a ", topic)));
    CHECK(text.ends_with(" " + timer.unique_key));
    CHECK(reply.frame().header.find("msgId") == timer.unique_key);
  });
  REQUIRE(code == Code::success);
  send_with("neighbour", {"TIMER_DELIVER_MS", std::to_string(due_ms)});
  if (stop) restart(*stop);
  outwait(due_ms);
  CHECK(await(0).bodies() == Strings{"neighbour"});
}

TEST_CASE_FIXTURE(Holder, "a recall that is too late, or whose handle is wrong, gets 604") {
  const Receipt gone = send_with("gone", {"TIMER_DELAY_MS", "1"});
  await(0);
  CHECK(recall(gone) == Code::illegal_operation);

  const std::string due = ms_from_now(1h);
  for (const std::string& handle :
       {std::string("not base64!"), handle_of("v1 orders broker-a"),
        handle_of("v2 orders broker-a " + due + " K"), handle_of("v1 other broker-a " + due + " K"),
        handle_of("v1 orders broker-b " + due + " K"), handle_of("v1 orders broker-a soon K"),
        handle_of("v1 orders broker-a 9223372036854775807 K"),
        handle_of("v1 orders broker-a -9223372036854775808 K")}) {
    CAPTURE(handle);
    CHECK(refuses(recalling(handle), Code::illegal_operation));
  }

  const Receipt pending = send_with("pending", {"TIMER_DELIVER_MS", due});
  call(DeleteTopicRequest{topic});
  CHECK(recall(pending) == Code::topic_not_exist);
}

TEST_CASE("recall can be turned off") {
  Holder holder(Settings{{"broker.recall", "false"}});
  const std::string handle = handle_of("v1 orders broker-a " + ms_from_now(1h) + " K");
  CHECK(holder.refuses(holder.recalling(handle), Code::no_permission, "broker.recall"));
}

TEST_CASE_FIXTURE(Holder, "forged properties neither redirect, hasten nor recall a message") {
  Peer other = on_topic("other");
  other.create_topic();
  const std::string due = ms_from_now(300ms);
  send_with("victim", {"UNIQ_KEY", "K1", "TIMER_DELIVER_MS", due}, 1);
  send_with("tombstone", {"TIMER_DEL_UNIQKEY", "K1", "TIMER_DELIVER_MS", due}, 1);
  send_with("hastened", {"DELAY", "6", "TIMER_OUT_MS", "1"}, 2);
  for (const char* kind : {"DELAY", "TIMER_DELAY_MS"}) {
    for (const char* target : {"other", "RMQ_SYS_TRANS_OP_HALF_TOPIC"}) {
      send_with("redirected", {"REAL_TOPIC", target, kind, "1", "REAL_QID", "2"});
    }
  }
  // Nor does a separator in a handle's key add a property to the recall's record.
  exchange(recalling(handle_of("v1 orders broker-a " + due + " x\002TIMER_DEL_UNIQKEY\001K1")));

  outwait(std::stoll(due));
  CHECK(await(0, 0).bodies() == Strings(4, "redirected"));
  CHECK(max_offset(1) == 2);
  CHECK(max_offset(2) == 0);
  CHECK(other.max_offset(0) + other.max_offset(2) == 0);
}

TEST_CASE_FIXTURE(Holder, "a timer whose topic was deleted is dropped, and holds up no other") {
  const std::int64_t due_ms =
      beat_a_timer(*this, [&](const Receipt&) { call(DeleteTopicRequest{topic}); });
  const std::string deleted = std::exchange(topic, "orders");
  outwait(due_ms);
  CHECK(std::ranges::count(all_topics(), deleted) == 0);

  topic = deleted;
  create_topic();
  restart(Stop::by_kill);
  outwait();
  CHECK(max_offset() == 0);
}

TEST_CASE_FIXTURE(Holder,
                  "a restart repeats nothing that was released, and loses nothing that was not") {
  std::int64_t expected = 0;
  send_with("in an hour", {"DELAY", "6"});
  const Receipt far = send_with("in a day", {"TIMER_DELAY_SEC", "86400"});
  for (const Stop stop : {Stop::cleanly, Stop::by_kill, Stop::by_kill, Stop::cleanly}) {
    send_with("released", {"DELAY", "1"});
    send_with("released", {"TIMER_DELAY_MS", "1"});
    outwait();
    send_with("pending", {"DELAY", "5"});
    send_with("pending", {"TIMER_DELAY_MS", "100"});
    const std::int64_t due_ms = wall_time_ms() + 100;
    restart(stop);
    outwait(due_ms);
    CHECK(max_offset() == (expected += 4));
  }
  CHECK(recall(far) == Code::success);
}

/// Sends timers that are due at these times, each with its time as its body.
void send_timers(Peer& peer, std::size_t count, const std::function<std::int64_t()>& next_due_ms) {
  constexpr std::size_t window = 1000;
  for (std::size_t sent = 0; sent < count; sent += window) {
    std::string frames;
    for (std::size_t i = 0; i < window; ++i) {
      const std::string due = std::to_string(next_due_ms());
      const std::string properties = properties_of({"TIMER_DELIVER_MS", due});
      const bool one_way = i + 1 < window;
      frames += peer.frame_of(peer.message(due, 0, properties), SendRequest::code, one_way).view();
    }
    peer.send_bytes(frames);
    Peer::require_success(peer.next_reply().value());
  }
}

TEST_CASE_FIXTURE(Holder, "more timers than memory holds outlast restarts, and each comes once" *
                              doctest::test_suite("long")) {
  std::mt19937 random(4);
  const auto after = [&](std::int64_t time_ms, Duration spread) {
    return time_ms + static_cast<std::int64_t>(random() % (spread / 1ms));
  };
  Peer producer(node().broker_port, Encoding::binary);
  const std::int64_t start_ms = wall_time_ms();
  const auto far = [&] { return after(start_ms + 1h / 1ms, 48h); };
  send_timers(producer, 170'000, far);

  // The pace so far shows when the rest will have been sent, with time left for the restarts.
  const std::int64_t soon_ms = wall_time_ms() + (wall_time_ms() - start_ms) * 2 / 3 + 2000;
  std::vector<std::int64_t> expected;
  send_timers(producer, 90'000, [&] {
    return random() % 10 == 0 ? expected.emplace_back(after(soon_ms, 2s)) : far();
  });
  REQUIRE(on_topic("rmq_sys_wheel_timer").max_offset() > 250'000);
  restart(Stop::by_kill);
  restart(Stop::cleanly);
  await(std::ssize(expected) / 2);
  node().crash();
  std::filesystem::resize_file(node().directory / "data/ramjet/timers/00000000000000000000", 100);
  start_again();
  outwait(soon_ms + 2000);
  node().process().wait_for_errors("rebuilding the timers' index");

  std::vector<std::int64_t> delivered;
  for (const std::int64_t end = max_offset(); std::ssize(delivered) < end;) {
    const Pulled pulled = await(std::ssize(delivered));
    for (const RecordView& record : pulled.records) {
      REQUIRE(record.store_time_ms >= delivered.emplace_back(std::stoll(std::string(record.body))));
    }
  }
  std::ranges::sort(expected);
  std::ranges::sort(delivered);
  CHECK(delivered.size() == expected.size());
  CHECK((delivered == expected));

  // The oldest segment holds only far timers, which are in a run. Each gets one copy, in order.
  const std::int64_t copies = on_topic("rmq_sys_wheel_timer").max_offset();
  const std::filesystem::directory_iterator segments(node().directory / "data/commitlog");
  const auto fewer = std::ranges::distance(segments) - 1;
  node().settings["store.max_size"] = fmt::format("{}MiB", 8 * fewer);
  restart(Stop::cleanly);
  REQUIRE(eventually(
      [&] { return on_topic("rmq_sys_wheel_timer").await(copies).fields.min_offset > 0; }));
  node().settings.erase("store.max_size");
  restart(Stop::cleanly);
  Peer timers = on_topic("rmq_sys_wheel_timer");
  const std::int64_t expired = timers.await(copies).fields.min_offset;
  const Pulled kept = timers.await(expired);
  const Pulled last_copy = timers.await(copies + expired - 1);
  const std::int64_t source = last_copy.records.at(0).prepared_transaction_offset;
  CHECK(source < kept.records.at(0).log_offset);
  CHECK(source > kept.records.at(0).log_offset - 1000);
  node().stop();
}

}  // namespace
}  // namespace ramjet::test
