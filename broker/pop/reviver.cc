#include "broker/pop/reviver.h"

#include <algorithm>

#include "broker/append/held_records.h"
#include "protocol/names.h"

namespace ramjet::broker::pop {
namespace {

/// RocketMQ's acknowledgements are due at the expiry itself, and wait for the end of their second.
constexpr std::int64_t rocketmqs_grace_ms = 2000;

constexpr std::size_t leases_per_redelivery = 64;
constexpr std::int64_t redelivery_retry_ms = 1000;

}  // namespace

/// A cluster that has been renamed has a revive topic under its old name too.
Task<void> Reviver::start() {
  started_ms_ = wall_time_ms();
  std::vector<Topic> topics;
  const auto& all = catalog_.tables().topics.entries;
  for (auto next = all.lower_bound(protocol::revive_topic_prefix);
       next != all.end() && next->first.starts_with(protocol::revive_topic_prefix); ++next) {
    topics.push_back(*catalog_.view().find_topic(next->first));
  }
  for (const Topic& topic : topics) {
    const std::size_t first = queues_.size();
    for (std::int32_t index = 0; index < revive_queues; ++index) {
      const Key key{std::string(protocol::revive_group), topic.config->name, {topic.id, index}};
      ReviveQueue& queue = queues_.emplace_back(ReviveQueue{key, {key.queue}});
      queue.stored = (co_await offsets_.find(key)).value_or(-1);
      co_await queue.cursor.seek(store_, queue.stored + 1);
    }
    co_await store_.watch(topic.id, [this, first](std::int32_t index) {
      if (index < revive_queues) queues_[first + index].cursor.may_have_more = true;
      arrived_.notify_all();
    });
  }
  running_.spawn(run());
}

Task<void> Reviver::stop() {
  stopping_.request();
  arrived_.notify_all();
  co_await running_.drain();
}

Task<void> Reviver::run() {
  while (!stopping_.requested()) {
    if (const auto stepped = co_await step(); !stepped) {
      warnings_.warn("unacknowledged messages have to wait: {}", stepped.error().message);
      co_await stopping_.sleep_for(100ms);
    }
    if (stopping_.requested() || std::ranges::any_of(queues_, [](const ReviveQueue& one) {
          return one.cursor.may_have_more;
        })) {
      co_await next_turn();
    } else if (by_time_.empty()) {
      co_await arrived_.wait();
    } else {
      // One that is due already waits for the timers to catch up.
      const std::int64_t left_ms = by_time_.begin()->first.first - wall_time_ms();
      co_await arrived_.wait_until(now() + std::clamp<std::int64_t>(left_ms, 2, 1000) * 1ms);
    }
  }
}

/// The horizon is read first, so every acknowledgement due before it is among what is read next.
Task<Result<void>> Reviver::step() {
  const std::int64_t horizon_ms = horizon_();
  const bool has_work = has_due_by(horizon_ms);
  for (ReviveQueue& queue : queues_) {
    if (!queue.cursor.may_have_more && !has_work) continue;
    if (auto read = co_await read_to_end(queue); !read) co_return read;
  }
  const auto revived = has_work ? co_await revive_until(horizon_ms) : Result<void>();
  for (ReviveQueue& queue : queues_) {
    const store::QueueOffset done =
        (queue.open.empty() ? queue.cursor.next : *queue.open.begin()) - 1;
    if (std::exchange(queue.stored, done) != done) offsets_.commit(queue.key, done);
  }
  co_return revived;
}

Task<Result<void>> Reviver::read_to_end(ReviveQueue& queue) {
  const store::QueueRange range = co_await store_.range_of(queue.cursor.queue);
  queue.cursor.next = std::max(queue.cursor.next, range.min);
  do {
    const auto entries = co_await queue.cursor.read(store_);
    if (!entries) co_return pass_on(entries);
    for (std::span<const QueueCursor::Entry> rest = *entries; !rest.empty(); co_await next_turn()) {
      HeldRecords step;
      const auto taken = step.fill_from(rest);
      if (auto read = co_await step.read(store_); !read) {
        co_await queue.cursor.seek(store_, taken.front().queue_offset);
        co_return read;
      }
      for (std::size_t i = 0; i < taken.size(); ++i) {
        if (auto checkpoint = step.records()[i].and_then(parse_checkpoint)) {
          take_in(std::move(*checkpoint), queue, taken[i].queue_offset);
        } else {
          log::error("passed over a record of POP's leases: {}", checkpoint.error().message);
        }
      }
    }
  } while (queue.cursor.next < range.max && queue.cursor.may_have_more && !stopping_.requested());
  co_return {};
}

void Reviver::take_in(Checkpoint checkpoint, ReviveQueue& queue, store::QueueOffset at) {
  auto& [key, lease, is_acknowledgement] = checkpoint;
  const Name name{key.group, key.topic, key.queue.index, lease.pop_ms};
  std::ranges::sort(lease.offsets);
  bool has_matched = false;
  for (auto [next, end] = pendings_.equal_range(name); next != end;) {
    const auto other = next++;
    Offsets& others = other->second.expiry.lease.offsets;
    if (other->second.is_acknowledgement == is_acknowledgement) continue;
    has_matched |=
        is_acknowledgement ? strike_out(others, lease.offsets) : strike_out(lease.offsets, others);
    if (others.empty()) close(other);
  }
  if (lease.offsets.empty() || (is_acknowledgement && has_matched)) return;

  // RocketMQ may have had the store since then, and taken the acknowledgement.
  const bool is_inherited = lease.pop_ms < started_ms_;
  const std::int64_t due_ms = is_acknowledgement
                                  ? wall_time_ms() + 2 * rocketmqs_grace_ms
                                  : lease.expiry_ms() + (is_inherited ? rocketmqs_grace_ms : 1);
  const auto added =
      pendings_.emplace(name, Pending{{key, lease}, due_ms, &queue, at, is_acknowledgement});
  by_time_.emplace(std::pair(due_ms, &added->second), added);
  queue.open.insert(at);
}

Task<Result<void>> Reviver::revive_until(std::int64_t time_ms) {
  Result<void> outcome;
  while (has_due_by(time_ms) && !stopping_.requested()) {
    std::vector<Pendings::iterator> due;
    std::vector<Expiry> expiries;
    while (has_due_by(time_ms) && due.size() < leases_per_redelivery) {
      due.push_back(by_time_.begin()->second);
      expiries.push_back(due.back()->second.expiry);
      if (due.back()->second.is_acknowledgement) expiries.back().lease.offsets.clear();
      unschedule(due.back());
    }
    if (auto sent = co_await redelivery_.send(expiries); !sent) outcome = std::move(sent);
    for (std::size_t i = 0; i < due.size(); ++i) {
      Pending& pending = due[i]->second;
      pending.expiry = std::move(expiries[i]);
      if (pending.expiry.lease.offsets.empty()) {
        close(due[i]);
        continue;
      }
      // Later, so that it holds up no other.
      pending.due_ms = std::max(time_ms, wall_time_ms()) + redelivery_retry_ms;
      by_time_.emplace(std::pair(pending.due_ms, &pending), due[i]);
    }
  }
  co_return outcome;
}

bool Reviver::has_due_by(std::int64_t time_ms) const {
  return !by_time_.empty() && by_time_.begin()->first.first <= time_ms;
}

void Reviver::unschedule(Pendings::iterator pending) {
  by_time_.erase({pending->second.due_ms, &pending->second});
}

void Reviver::close(Pendings::iterator pending) {
  unschedule(pending);
  pending->second.queue->open.erase(pending->second.at);
  pendings_.erase(pending);
}

}  // namespace ramjet::broker::pop
