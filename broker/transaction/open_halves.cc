#include "broker/transaction/open_halves.h"

#include <algorithm>

#include "broker/append/outcome.h"
#include "protocol/byte_reader.h"
#include "protocol/properties.h"
#include "runtime/log.h"

namespace ramjet::broker {
namespace {

namespace property = protocol::property;

constexpr std::size_t entries_per_read = 8192;
constexpr std::size_t offsets_per_op_record = 400;

thread_local log::Throttle warnings;

}  // namespace

OpenHalves::OpenHalves(store::Store& store, const CatalogView& catalog, protocol::Host store_host)
    : store_(store),
      catalog_(catalog),
      store_host_(store_host),
      progress_(store, "transactions", store::Decision::transaction) {}

Task<Result<bool>> OpenHalves::restore() {
  const auto loaded = co_await progress_.load();
  if (!loaded) co_return pass_on(loaded);
  protocol::ByteReader state(loaded->state);
  followed_end_ = state.number<store::QueueOffset>();
  if (followed_end_ > (co_await store_.range_of(queue_of(store::half_topic))).max)
    co_return progress_.damaged();
  for (auto count = state.number<std::int64_t>(); count > 0 && !state.overran(); --count) {
    owed_ops_.push_back(state.number<store::QueueOffset>());
  }
  for (auto count = state.number<std::int64_t>(); count > 0 && !state.overran(); --count) {
    resumed_.insert(state.number<store::LogOffset>());
  }
  while (!state.rest().empty()) {
    const auto log_offset = state.number<store::LogOffset>();
    table_[log_offset] = {state.number<store::QueueOffset>(), state.number<std::int32_t>(),
                          state.number<std::int32_t>()};
  }

  const auto has_new = co_await follow();
  if (!has_new) co_return pass_on(has_new);
  // The crash may have come before the op record, and a second one does no harm.
  for (const store::LogOffset settled : loaded->settled) {
    const auto closed = table_.extract(settled);
    if (closed.empty()) {
      resumed_.insert(settled);
    } else {
      owed_ops_.push_back(closed.mapped().queue_offset);
    }
  }
  co_return *has_new || !owed_ops_.empty();
}

Task<Result<bool>> OpenHalves::follow() {
  const store::QueueOffset start = followed_end_;
  for (bool is_behind = true; is_behind;) {
    const auto entries =
        co_await store_.entries_of(queue_of(store::half_topic), followed_end_, entries_per_read);
    if (!entries) co_return pass_on(entries);
    for (const store::QueueEntry& entry : *entries) {
      table_.emplace_hint(table_.end(), entry.log_offset, Half{followed_end_++, entry.size});
    }
    is_behind = entries->size() == entries_per_read;
  }
  co_return followed_end_ > start;
}

void OpenHalves::decide(const protocol::RecordView& half, Answer answer) {
  const Half open = table_.extract(half.log_offset).mapped();
  const std::string queue_offset =
      answer == Answer::set_aside ? "" : fmt::format("{},", open.queue_offset);
  Draft draft = Draft::copy_of(half, store_host_);
  if (open.checks > 0) draft.set(property::transaction_checks, open.checks);

  if (answer == Answer::commit && !draft.return_to_its_topic(catalog_, half)) {
    warnings.warn("dropped a committed message for topic {}, which has been deleted",
                  draft.find(property::real_topic));
    answer = Answer::rollback;
  }
  if (answer == Answer::commit) {
    draft.remove({property::real_topic, property::real_queue_id});
    draft.record.sys_flag |= protocol::sys_flag::transaction_commit;
  } else if (answer == Answer::set_aside) {
    draft.move_to(store::discarded_half_topic, queue_of(store::discarded_half_topic));
  } else {
    draft = op_record(queue_offset);
  }
  draft.record.prepared_transaction_offset = half.log_offset;
  batch_.begin_run(draft.queue());
  draft.add_to(batch_);
  decided_.push_back({half.log_offset, open, answer});
}

Task<std::vector<Result<void>>> OpenHalves::store_decisions() {
  std::vector<Result<void>> outcomes(decided_.size());
  if (!decided_.empty()) co_await store_.append(batch_);
  for (std::size_t i = 0; i < decided_.size(); ++i) {
    auto [log_offset, half, answer] = decided_[i];
    if (batch_.runs()[i].outcome != store::AppendBatch::Outcome::stored) {
      outcomes[i] = refusal_of(batch_, batch_.runs()[i]);
      // A producer that did answer must not lose its message to the check limit.
      if (answer != Answer::set_aside) half.checks = 0;
      table_.emplace(log_offset, half);
    } else if (answer != Answer::rollback) {
      owed_ops_.push_back(half.queue_offset);
    }
  }
  batch_.clear();
  decided_.clear();
  if (owed_ops_.size() >= 10 * offsets_per_op_record) co_await store_owed_ops();
  co_return std::move(outcomes);
}

Task<Result<void>> OpenHalves::resume(const protocol::RecordView& set_aside) {
  if (resumed_.contains(set_aside.log_offset)) co_return {};
  Draft half = Draft::copy_of(set_aside, store_host_);
  half.remove({property::transaction_checks});
  half.move_to(store::half_topic, queue_of(store::half_topic));
  half.record.prepared_transaction_offset = set_aside.log_offset;
  if (const auto stored = co_await half.append_to(store_); !stored) co_return pass_on(stored);
  resumed_.insert(set_aside.log_offset);
  co_return {};
}

Task<std::string> OpenHalves::seal() {
  co_await store_owed_ops();
  Buffer state;
  state.append_big_endian(followed_end_);
  state.append_big_endian<std::int64_t>(std::ssize(owed_ops_));
  for (const store::QueueOffset offset : owed_ops_) state.append_big_endian(offset);
  state.append_big_endian<std::int64_t>(std::ssize(resumed_));
  for (const store::LogOffset offset : resumed_) state.append_big_endian(offset);
  for (const auto& [log_offset, half] : table_) {
    state.append_big_endian(log_offset);
    state.append_big_endian(half.queue_offset);
    state.append_big_endian(half.size);
    state.append_big_endian(half.checks);
  }
  co_return co_await progress_.seal(std::move(state));
}

Draft OpenHalves::op_record(std::string_view queue_offsets) const {
  Draft op({.topic = store::op_topic,
            .born_time_ms = wall_time_ms(),
            .born_host = store_host_,
            .store_host = store_host_,
            .body = queue_offsets},
           queue_of(store::op_topic).topic, "");
  op.set(property::tags, "d");
  return op;
}

/// If that fails they are still owed.
Task<void> OpenHalves::store_owed_ops() {
  if (owed_ops_.empty()) co_return;
  store::AppendBatch batch;
  batch.begin_run(queue_of(store::op_topic));
  std::string body;
  for (std::size_t i = 0; i < owed_ops_.size(); ++i) {
    body.append(std::to_string(owed_ops_[i])).push_back(',');
    if ((i + 1) % offsets_per_op_record != 0 && i + 1 < owed_ops_.size()) continue;
    if (!batch.bytes().empty()) batch.begin_run(queue_of(store::op_topic));
    op_record(body).add_to(batch);
    body.clear();
  }
  co_await store_.append(batch);
  const auto is_stored = [](const store::AppendBatch::Run& run) {
    return run.outcome == store::AppendBatch::Outcome::stored;
  };
  if (std::ranges::all_of(batch.runs(), is_stored)) owed_ops_.clear();
}

}  // namespace ramjet::broker
