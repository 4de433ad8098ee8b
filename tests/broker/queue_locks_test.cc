#include <doctest/doctest.h>

#include <algorithm>

#include "tests/broker/peer.h"
#include "tests/support/eventually.h"

namespace ramjet::test {
namespace {

using namespace protocol;

using QueueIds = std::vector<std::int32_t>;

std::string locks_of(const Peer& peer, const std::string& client_id, const QueueIds& ids) {
  QueueLocks locks{.group = peer.group, .client_id = client_id};
  for (const std::int32_t id : ids) locks.queues.push_back({peer.topic, "broker-a", id});
  return to_json(locks);
}

QueueIds lock(Peer& peer, const std::string& client_id, const QueueIds& wanted) {
  const auto response = peer.call(LockQueuesRequest{locks_of(peer, client_id, wanted)});
  const LockedQueues locked = parse_locked_queues(response.body).value();
  QueueIds granted;
  for (const MessageQueue& queue : locked.queues) granted.push_back(queue.queue_id);
  std::ranges::sort(granted);
  return granted;
}

TEST_CASE_FIXTURE(Session, "a queue lock has one owner in a group, and outlives its connection") {
  {
    Peer owner = another();
    CHECK(lock(owner, "a", {0, 1}) == QueueIds{0, 1});
    owner.finish_sending();
    owner.wait_for_close();
  }
  CHECK(lock(*this, "b", {0, 1, 2, 3}) == QueueIds{2, 3});
  call(UnlockQueuesRequest{locks_of(*this, "b", {0, 2})});
  CHECK(lock(*this, "c", {0, 2}) == QueueIds{2});
  CHECK(lock(*this, "a", {0, 1, 2, 3}) == QueueIds{0, 1});

  group += "-other";
  create_group();
  CHECK(lock(*this, "d", {0, 1, 2, 3}) == QueueIds{0, 1, 2, 3});
}

TEST_CASE("a lock that is not renewed, and a member that sends no heartbeat, expire") {
  Node node({{"broker.lock_timeout", "200ms"}, {"broker.client_timeout", "2s"}});
  Peer peer(node.start());
  peer.create_topic();
  const Instant start = now();
  peer.join("a");
  CHECK(lock(peer, "a", {0}) == QueueIds{0});
  CHECK(eventually([&] { return lock(peer, "b", {0}) == QueueIds{0}; }));
  CHECK(now() - start >= 200ms);
  CHECK(eventually([&] { return peer.members().empty(); }));
  CHECK(now() - start >= 2s);
}

}  // namespace
}  // namespace ramjet::test
