#include "broker/consume/queue_locks.h"

#include <algorithm>
#include <map>

#include "broker/role/refusal.h"
#include "protocol/names.h"

namespace ramjet::broker {

struct QueueLocks::Claim {
  std::string group;
  std::string client_id;
  std::vector<std::pair<store::QueueId, protocol::MessageQueue>> queues;
};

class QueueLocks::Shard {
 public:
  explicit Shard(Duration timeout) : timeout_(timeout) {}

  /// Grants or renews what is free, expired or the client's already, and yields those queues.
  std::vector<protocol::MessageQueue> lock(const Claim& claim) {
    const Instant time = now();
    std::vector<protocol::MessageQueue> granted;
    for (const auto& [id, queue] : claim.queues) {
      Lock& lock = locks_[{claim.group, id.number()}];
      if (lock.client_id != claim.client_id && lock.expiry > time) continue;
      lock = {claim.client_id, time + timeout_};
      granted.push_back(queue);
    }
    // Purging whenever the table has doubled costs each lock a constant.
    if (locks_.size() > 2 * size_after_purge_) {
      std::erase_if(locks_, [time](const auto& entry) { return entry.second.expiry <= time; });
      size_after_purge_ = locks_.size();
    }
    return granted;
  }

  void unlock(const Claim& claim) {
    for (const auto& [id, queue] : claim.queues) {
      const auto found = locks_.find({claim.group, id.number()});
      if (found != locks_.end() && found->second.client_id == claim.client_id) locks_.erase(found);
    }
  }

  bool holds_any(const std::string& group) const {
    const Instant time = now();
    return std::any_of(locks_.lower_bound({group, 0}), locks_.upper_bound({group, UINT64_MAX}),
                       [time](const auto& entry) { return entry.second.expiry > time; });
  }

  void inspect(Place& place) const {
    if (locks_.empty()) return;
    const auto found = locks_.find({std::string(place.group), place.queue.number()});
    if (found == locks_.end() || found->second.expiry <= now()) return;
    place.lock_holder = found->second.client_id;
  }

 private:
  struct Lock {
    std::string client_id;
    Instant expiry;
  };

  const Duration timeout_;
  /// By group and queue.
  std::map<std::pair<std::string, std::uint64_t>, Lock> locks_;
  std::size_t size_after_purge_ = 0;
};

QueueLocks::QueueLocks(Duration timeout, const Standing& standing, Catalog& catalog)
    : standing_(standing),
      catalog_(catalog),
      shards_([timeout](CoreId) { return Shard(timeout); }) {}

QueueLocks::~QueueLocks() = default;

Task<bool> QueueLocks::holds_any(std::string group) {
  for (CoreId core = 0; core < core_count(); ++core) {
    if (co_await shards_.call(core, &Shard::holds_any, group)) co_return true;
  }
  co_return false;
}

void QueueLocks::inspect(Place& place) { shards_.local().inspect(place); }

void QueueLocks::register_with(protocol::Router& router) {
  router.add<protocol::LockQueuesRequest>(*this);
  router.add<protocol::UnlockQueuesRequest>(*this);
}

Task<Result<protocol::BodyResponse>> QueueLocks::handle(protocol::LockQueuesRequest request) {
  if (const auto allowed = check_standing(); !allowed) co_return pass_on(allowed);
  auto claims = split(request.body);
  if (!claims) co_return pass_on(claims);
  protocol::LockedQueues locked;
  for (CoreId core = 0; core < core_count(); ++core) {
    if ((*claims)[core].queues.empty()) continue;
    auto granted = co_await shards_.call(core, &Shard::lock, std::move((*claims)[core]));
    std::ranges::move(granted, std::back_inserter(locked.queues));
  }
  // The client trusts a lock from when it hears of it.
  if (const auto allowed = check_standing(); !allowed) co_return pass_on(allowed);
  std::ranges::sort(locked.queues);
  co_return protocol::BodyResponse{to_json(locked)};
}

/// All cores are told at once, or a lock request that follows on the connection could overtake it.
Task<Result<void>> QueueLocks::handle(protocol::UnlockQueuesRequest request) {
  auto claims = split(request.body);
  if (!claims) co_return pass_on(claims);
  Gate calls;
  for (CoreId core = 0; core < core_count(); ++core) {
    if ((*claims)[core].queues.empty()) continue;
    calls.spawn(shards_.call(core, &Shard::unlock, std::move((*claims)[core])));
  }
  co_await calls.drain();
  co_return {};
}

/// An empty grant would stop a client until its next round, 20 s later. After an error it works on
/// while its last grant is good, and a successor waits for that.
Result<void> QueueLocks::check_standing() const {
  if (standing_.may_grant_locks()) return {};
  if (!standing_.is_master()) return replica_takes_no("requests for queue locks");
  return fail(protocol::ResponseCode::service_not_available, "no queue locks for now: {}",
              standing_.is_undisputed() ? "clients may still trust those of the last master"
                                        : "this master does not hear its replicas");
}

Result<std::vector<QueueLocks::Claim>> QueueLocks::split(std::string_view body) {
  auto request = protocol::parse_queue_locks(body);
  if (!request) return pass_on(request);
  if (const auto named = protocol::check_group_name(request->group); !named) return pass_on(named);

  std::vector<Claim> claims(core_count(),
                            {.group = request->group, .client_id = request->client_id});
  for (protocol::MessageQueue& queue : request->queues) {
    const Topic* topic = catalog_.view().find_topic(queue.topic);
    if (topic == nullptr || queue.queue_id < 0 || queue.queue_id >= store::max_queues_per_topic)
      continue;
    const store::QueueId id{topic->id, queue.queue_id};
    claims[owner_of(id)].queues.emplace_back(id, std::move(queue));
  }
  return claims;
}

}  // namespace ramjet::broker
