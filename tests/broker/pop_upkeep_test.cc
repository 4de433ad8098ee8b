#include <doctest/doctest.h>

#include <random>
#include <set>

#include "protocol/bodies/routes.h"
#include "protocol/messages/runtime_info.h"
#include "tests/broker/popping.h"
#include "tests/support/eventually.h"

namespace ramjet::test {
namespace {

using namespace protocol;

std::string log_end_of(Peer& peer) {
  return parse_key_values(peer.call(GetRuntimeInfoRequest{}).body).value().table.at("ramjetLogEnd");
}

TEST_CASE("a pop and its acknowledgement write nothing, and leases and waiters have limits") {
  Holder peer({{"broker.max_leases", "2"}, {"broker.lease_log_after", "1h"}});
  for (const char* body : {"a", "b", "c"}) peer.send(peer.message(body));
  const std::string end = log_end_of(peer);
  const std::vector<Popped> first = pop(peer, popping(peer));
  CHECK(bodies_of(first) == Strings{"a", "b"});

  const std::int32_t parked = park_pop(peer, popping(peer));
  peer.call(first[1].ack);
  CHECK(bodies_of(popped_from(peer, peer.reply_to(parked))) == Strings{"c"});
  CHECK(log_end_of(peer) == end);

  PopRequest waiting = popping(peer);
  waiting.queue_id = 1;
  waiting.poll_ms = an_hour_ms;
  for (int i = 0; i < 1024; ++i) peer.start(waiting);
  REQUIRE(eventually([&] { return waiting_pops(peer, 1) == 1024; }));
  CHECK(peer.refuses(waiting, Code::polling_full));
  peer.node().stop();
}

TEST_CASE(
    "an old lease moves into the log, where it holds back no offset and can be acknowledged") {
  Holder peer(Settings{{"broker.lease_log_after", "5ms"}});
  for (const char* body : {"acknowledged", "forgotten"}) peer.send(peer.message(body));
  const std::vector<Popped> both = pop(peer, popping(peer));
  REQUIRE(eventually([&] { return peer.committed() == 2; }));
  CHECK(report_on_group(peer).lag() == 2);
  peer.call(both[0].ack);
  CHECK(report_on_group(peer).lag() == 1);

  peer.restart(Holder::Stop::cleanly);
  change(peer, both[1], 1);
  const std::vector<Popped> again = await_pop(peer, popping(peer));
  CHECK(again.at(0).ack.offset == 0);
  CHECK(bodies_of(again) == Strings{"forgotten"});
}

TEST_CASE_FIXTURE(Holder, "a long invisible time outlasts a stop, and once changed a kill too") {
  const auto in_order = [&] {
    PopRequest request = popping(*this);
    request.group = "ordered";
    request.is_ordered = true;
    return request;
  };
  for (const char* body : {"young", "changed"}) send(message(body));
  const std::vector<Popped> both = pop(*this, popping(*this));
  CHECK(pop(*this, in_order()).size() == 2);
  restart(Stop::cleanly);
  CHECK(pop(*this, popping(*this)).empty());
  CHECK(pop(*this, in_order()).empty());

  for (const char* body : {"lost lease", "kept lease"}) send(message(body));
  change(*this, pop(*this, popping(*this)).at(1), an_hour_ms);
  restart(Stop::by_kill);
  const Strings early = bodies_of(pop(*this, popping(*this)));
  // Unless it was old by then.
  CHECK((early == Strings{"lost lease"} || early.empty()));
  CHECK(pop(*this, in_order()).empty());
}

TEST_CASE_FIXTURE(Holder,
                  "what the log says of leases skips nothing for a group that has moved back") {
  for (const char* body : {"a", "b", "c"}) send(message(body));
  PopRequest request = popping(*this, an_hour_ms, 1);
  SUBCASE("in any order") {}
  SUBCASE("in order") { request.is_ordered = true; }
  for (int i = 0; i < 2; ++i) call(change(*this, pop(*this, request).at(0), an_hour_ms).ack);
  change(*this, pop(*this, request).at(0), an_hour_ms);

  commit(0);
  restart(Stop::cleanly);
  request.max_messages = 2;
  CHECK(bodies_of(pop(*this, request)) == Strings{"a", "b"});
}

TEST_CASE_FIXTURE(Holder, "after a restart, the lag has the leases that are open and no others") {
  for (const char* body : {"open", "acknowledged"}) send(message(body));
  const std::vector<Popped> both = pop(*this, popping(*this));
  call(change(*this, both[1], an_hour_ms).ack);
  restart(Stop::cleanly);
  CHECK(report_on_group(*this).lag() == 1);
  call(both[0].ack);
  restart(Stop::by_kill);
  CHECK(report_on_group(*this).lag() == 0);
}

TEST_CASE_FIXTURE(Holder,
                  "a group whose leases were restored counts as popping only once it pops") {
  send(message("leased"));
  REQUIRE(pop(*this, popping(*this)).size() == 1);
  restart(Stop::cleanly);
  const GroupReport restored = report_on_group(*this);
  CHECK(restored.lag() == 1);
  CHECK_FALSE(restored.is_popped());

  send(message("later"));
  CHECK(bodies_of(pop(*this, popping(*this))) == Strings{"later"});
  CHECK(report_on_group(*this).is_popped());
}

TEST_CASE("whatever is popped, changed or acknowledged between kills, no other message is lost") {
  Holder peer({{"broker.lease_log_after", "20ms"}, {"broker.offset_save_interval", "5ms"}});
  std::mt19937 random(7);
  std::set<std::string> owed;
  for (int round = 0; round < 3; ++round) {
    for (int i = 0; i < 60; ++i) {
      peer.send(peer.message(*owed.insert(std::to_string(100 * round + i)).first, i % 4));
      for (const Popped& one : pop(peer, popping(peer, 10 + random() % 100, 1 + i % 3))) {
        const auto fate = random() % 3;
        const Popped latest = fate == 0 ? change(peer, one, random() % 80) : one;
        if (fate == 1 || random() % 2 == 0) continue;
        peer.call(latest.ack);
        owed.erase(one.body);
      }
    }
    peer.restart(round == 1 ? Holder::Stop::cleanly : Holder::Stop::by_kill);
  }
  CHECK_FALSE(owed.empty());
  while (!owed.empty()) {
    for (const Popped& one : await_pop(peer, popping(peer))) owed.erase(one.body);
  }
}

}  // namespace
}  // namespace ramjet::test
