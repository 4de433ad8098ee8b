#include <doctest/doctest.h>
#include <fmt/core.h>

#include "protocol/bodies/diagnosis.h"
#include "protocol/messages/admin.h"
#include "tests/broker/popping.h"
#include "tests/support/eventually.h"
#include "tests/support/text.h"

namespace ramjet::test {
namespace {

using namespace protocol;

struct Surveyed : Session {
  GroupReport report() { return report_on_group(*this); }

  QueueReport queue(std::int32_t index) {
    for (const QueueReport& one : report().queues) {
      if (one.queue.topic == topic && one.queue.queue_id == index) return one;
    }
    FAIL("the report lacks queue ", index);
    return {};
  }

  /// The finding's text, or nothing.
  std::string finding(std::string_view kind, Duration stalled_after = default_patience) {
    for (const Finding& one : diagnose(report(), stalled_after)) {
      if (one.kind == kind) return one.text;
    }
    return "";
  }

  void fill(std::int32_t count, std::int32_t index = 0) {
    for (std::int32_t i = 0; i < count; ++i) send(message("m", index));
  }

  void lock(const std::string& client_id) {
    call(LockQueuesRequest{to_json(QueueLocks{group, client_id, {{topic, "broker-a", 0}}})});
  }
};

TEST_CASE_FIXTURE(Surveyed, "a report has each queue's lag, its age, and what is in flight") {
  const std::int64_t began_ms = wall_time_ms();
  fill(5);
  fill(2, 3);
  join("one");
  commit(1);
  PullRequest two = from(1);
  two.max_messages = 2;
  pull(two);

  const QueueReport first = queue(0);
  CHECK(first.offset == 1);
  CHECK(first.lag == 4);
  CHECK(first.in_flight == 2);
  CHECK(first.reader == "one");
  CHECK(first.lag_ms >= 0);
  CHECK(first.lag_ms <= wall_time_ms() - began_ms);
  CHECK(queue(3).offset == std::nullopt);
  CHECK(queue(1).lag_ms == 0);
  CHECK(report().lag() == 6);
  CHECK(diagnose(report()).empty());

  const auto progress = parse_consume_stats(call(GetConsumeStatsRequest{.group = group}).body);
  CHECK(progress.value().size() == 4);
  CHECK(progress->front().in_flight == 2);
  const auto stats = parse_topic_stats(call(GetTopicStatsRequest{.topic = topic}).body).value();
  CHECK(stats.messages() == 7);
  CHECK(stats.queues.begin()->second.last_store_time_ms >= began_ms);
}

TEST_CASE_FIXTURE(Surveyed, "what a consumer took before it left is lag, and not in flight") {
  fill(3);
  commit(0);
  {
    Peer member = another();
    member.join("gone");
    member.pull(member.from(0));
  }
  REQUIRE(eventually([&] { return members().empty(); }));
  CHECK(queue(0).in_flight == 0);
  CHECK(contains(finding("nobody_online"), "3 messages"));
}

TEST_CASE_FIXTURE(Surveyed, "members that differ, share an id or have a bad filter are named") {
  Peer second = another();
  Peer third = another();
  join("one", {.expression = "red"});
  second.join("two", {.expression = "red"});
  CHECK(diagnose(report()).empty());

  third.join("two", {.expression = "a >", .expression_type = "SQL92"});
  CHECK(contains(finding("different_subscriptions"), R"("one" (with 1 more) wants)"));
  CHECK(contains(finding("duplicate_client_id"), R"(Client id "two")"));
  CHECK(contains(finding("bad_filter"), topic));
}

TEST_CASE_FIXTURE(Surveyed, "a queue that stands still is found with its cause, until it moves") {
  fill(2);
  commit(0);
  join("one");
  const auto stalls_because = [&](std::string_view cause) {
    return eventually([&] { return contains(finding("stalled", 20ms), cause); });
  };
  CHECK(stalls_because("no member pulls it"));
  pull(from(0));
  CHECK(stalls_because(R"("one" has not finished the message at offset 0)"));

  const Instant before = now();
  commit(1);
  const QueueReport moved = queue(0);
  CHECK(moved.still_ms <= (now() - before) / 1ms);
  commit(2);
  CHECK(finding("stalled", 1ms) == "");
}

TEST_CASE_FIXTURE(Surveyed, "a lock's holder is shown, and is a finding once it has gone") {
  join("one");
  lock("one");
  CHECK(queue(0).lock_holder == "one");
  CHECK(queue(1).lock_holder == "");
  CHECK(finding("lock_of_absent_client") == "");
  join("two");
  CHECK(contains(finding("lock_of_absent_client"), R"(locked by "one")"));
}

TEST_CASE_FIXTURE(Surveyed, "a group that only broadcasts has no lag that the broker knows of") {
  fill(2);
  join("one", {}, MessageModel::broadcasting);
  CHECK(report().queues.empty());
  CHECK(report().members.at(0).broadcasts);
}

TEST_CASE_FIXTURE(Holder, "reports come in pages that miss no group") {
  create_topic(1024);
  Strings expected;
  for (int i = 0; i < 9; ++i) {
    group = expected.emplace_back(fmt::format("g{}", i));
    create_group();
    commit(0);
  }
  Strings seen;
  int pages = 0;
  for (GetGroupReportsRequest request{.after = "f"};; request.after = seen.back(), ++pages) {
    const auto page = parse_group_reports(call(request).body).value();
    if (page.empty()) break;
    for (const GroupReport& one : page) seen.push_back(one.name);
  }
  CHECK(seen == expected);
  CHECK(pages > 1);
}

}  // namespace
}  // namespace ramjet::test
