#include "broker/transaction/open_halves.h"

#include <algorithm>

#include "broker/append/outcome.h"
#include "protocol/properties.h"
#include "protocol/text.h"

namespace ramjet::broker {
namespace {

namespace property = protocol::property;

/// Or abandoned transactions could stay open for ever.
constexpr Duration longest_immunity = 72h;

}  // namespace

std::optional<Duration> immunity_of(const protocol::RecordView& half) {
  const auto seconds = protocol::parse_integer<std::int64_t>(
      protocol::Properties(half.properties).find(property::check_immunity_seconds));
  if (!seconds || *seconds < 0) return std::nullopt;
  return std::min<std::int64_t>(*seconds, longest_immunity / 1s) * 1s;
}

Duration age_of(const protocol::RecordView& half) {
  return (wall_time_ms() - half.store_time_ms) * 1ms;
}

OpenHalves::OpenHalves(store::Store& store, const CatalogView& catalog, protocol::Host store_host)
    : store_(store),
      catalog_(catalog),
      store_host_(store_host),
      progress_(store, store.layout().transactions_file(), store::Decision::transaction) {}

Task<Result<void>> OpenHalves::open() {
  followed_.queue = queue_of(store::half_topic);
  ops_.queue = queue_of(store::op_topic);
  if (auto loaded = co_await load(); !loaded) co_return loaded;
  co_return co_await keep_up();
}

Task<void> OpenHalves::watch(std::function<void()> listener) {
  co_await store_.watch(followed_.queue.topic, [listener](std::int32_t) { listener(); });
  if (store_.is_leading()) co_return;
  for (const store::QueueId queue : {progress_.decisions().queue, ops_.queue}) {
    co_await store_.watch(queue.topic, [this, queue, listener](std::int32_t index) {
      if (!is_leading_ && index == queue.index) listener();
    });
  }
}

Task<Result<void>> OpenHalves::keep_up() {
  auto done = co_await catch_up();
  if (!done) co_return done;
  give_up_below(store_.log_start());
  co_return co_await note_renewals(unread_);
}

Task<Result<void>> OpenHalves::lead() {
  if (is_leading_) co_return {};
  RAMJET_ASSERT(store_.is_leading());
  auto done = co_await keep_up();
  if (done && may_have_twins_) done = co_await note_renewals(0);
  if (!done) co_return done;
  may_have_twins_ = false;
  is_leading_ = true;
  if (owes_ops()) progress_.note_change();
  co_return {};
}

Task<Result<void>> OpenHalves::forget_below(store::LogOffset start) {
  if (auto kept_up = co_await keep_up(); !kept_up) co_return kept_up;
  if (!table_.empty() && table_.begin()->first < start)
    co_return still_held("open transaction", store_, table_.begin()->first);
  resumed_.erase(resumed_.begin(), resumed_.lower_bound(start));
  co_return {};
}

Task<Result<void>> OpenHalves::load() {
  const auto saved = co_await progress_.load();
  if (!saved) co_return pass_on(saved);
  if (saved->has_value()) {
    protocol::ByteReader state(**saved);
    if (co_await followed_.seek(store_, state.number<store::QueueOffset>()) &&
        co_await ops_.seek(store_, state.number<store::QueueOffset>())) {
      restore(state);
      co_return {};
    }
    if (auto gone = co_await progress_.discard("it is ahead of the log"); !gone) co_return gone;
  }
  co_return co_await start_afresh();
}

Task<Progress::Sealed> OpenHalves::seal() {
  if (is_leading_) {
    std::ignore = co_await store_owed_ops();
    // Its own records tell it nothing new.
    ops_.next = (co_await store_.range_of(ops_.queue)).max;
    if (!table_.empty()) unread_ = table_.rbegin()->first + 1;
  }
  erase_if(renewed_, [this](const auto& renewal) { return !table_.contains(renewal.second); });
  Buffer state;
  state.append_big_endian(followed_.next);
  state.append_big_endian(ops_.next);
  state.append_big_endian(unread_);
  state.append_big_endian<std::uint8_t>(may_have_twins_ ? 1 : 0);
  state.append_big_endian<std::int64_t>(std::ssize(owed_ops_));
  for (const store::QueueOffset offset : owed_ops_) state.append_big_endian(offset);
  state.append_big_endian<std::int64_t>(std::ssize(resumed_));
  for (const store::LogOffset offset : resumed_) state.append_big_endian(offset);
  state.append_big_endian<std::int64_t>(std::ssize(renewed_));
  for (const auto& [unique_key, log_offset] : renewed_) {
    state.append_big_endian(static_cast<std::int32_t>(unique_key.size()));
    state.append(unique_key);
    state.append_big_endian(log_offset);
  }
  for (const auto& [log_offset, half] : table_) {
    state.append_big_endian(log_offset);
    state.append_big_endian(half.queue_offset);
    state.append_big_endian(half.size);
    state.append_big_endian(half.checks);
  }
  co_return progress_.seal(state);
}

void OpenHalves::restore(protocol::ByteReader& state) {
  unread_ = state.number<store::LogOffset>();
  may_have_twins_ = state.number<std::uint8_t>() != 0;
  for (auto count = state.number<std::int64_t>(); count > 0 && !state.overran(); --count) {
    owed_ops_.insert(state.number<store::QueueOffset>());
  }
  for (auto count = state.number<std::int64_t>(); count > 0 && !state.overran(); --count) {
    resumed_.insert(state.number<store::LogOffset>());
  }
  for (auto count = state.number<std::int64_t>(); count > 0 && !state.overran(); --count) {
    const std::string unique_key(state.sized_bytes<std::int32_t>());
    renewed_[unique_key] = state.number<store::LogOffset>();
  }
  while (!state.rest().empty()) {
    const auto log_offset = state.number<store::LogOffset>();
    table_[log_offset] = {state.number<store::QueueOffset>(), state.number<std::int32_t>(),
                          state.number<std::int32_t>()};
  }
}

/// Only a segment that was removed by hand takes open halves with it.
void OpenHalves::give_up_below(store::LogOffset start) {
  std::size_t count = 0;
  for (; !table_.empty() && table_.begin()->first < start; ++count) close(table_.begin()->first);
  if (count == 0) return;
  log::error("transactions that cannot be committed, since their segments have gone: {}", count);
  progress_.note_change();
}

/// Goes through the queues together, in the log's order, so that only what was open at one time
/// takes memory.
Task<Result<void>> OpenHalves::catch_up() {
  // A replica's log grows meanwhile, and no answer may be read before its half.
  const store::LogOffset end = store_.confirmed_end();
  for (bool is_behind = true; is_behind;) {
    const auto halves = co_await follow_some();
    if (!halves) co_return pass_on(halves);
    is_behind = followed_.may_have_more;
    if (halves->empty() && is_behind) continue;
    const store::LogOffset below = is_behind ? std::min(halves->back().log_offset, end) : end;
    auto applied = co_await apply_decisions(below);
    if (applied) applied = co_await apply_ops(below);
    if (!applied || below == end) co_return applied;
    co_await next_turn();
  }
  co_return {};
}

Task<Result<void>> OpenHalves::apply_decisions(store::LogOffset below) {
  QueueCursor& decisions = progress_.decisions();
  do {
    const auto entries = co_await decisions.read(store_, below);
    if (!entries) co_return pass_on(entries);
    for (const store::QueueEntry& decision : *entries) {
      const store::LogOffset settled = settled_by(decision);
      if (!close(settled) && table_.contains(decision.log_offset)) resumed_.insert(settled);
    }
    if (!entries->empty()) progress_.note_change();
  } while (decisions.may_have_more);
  co_return {};
}

/// Its op record is owed until one is seen. A second one does no harm.
bool OpenHalves::close(store::LogOffset half) {
  const auto closed = table_.extract(half);
  if (!closed.empty()) owed_ops_.insert(closed.mapped().queue_offset);
  return !closed.empty();
}

Task<Result<void>> OpenHalves::follow() {
  for (bool is_behind = true; is_behind; is_behind = followed_.may_have_more) {
    if (const auto halves = co_await follow_some(); !halves) co_return pass_on(halves);
  }
  co_return {};
}

Task<Result<std::vector<QueueCursor::Entry>>> OpenHalves::follow_some() {
  auto halves = co_await followed_.read(store_);
  if (!halves) co_return pass_on(halves);
  for (const QueueCursor::Entry& half : *halves) {
    table_.emplace_hint(table_.end(), half.log_offset, Half{half.queue_offset, half.size});
  }
  if (!halves->empty()) progress_.note_change();
  co_return std::move(halves);
}

OpenHalves::Table::const_iterator OpenHalves::find(store::LogOffset log_offset,
                                                   const std::string& unique_key) const {
  const auto half = table_.find(log_offset);
  if (half != table_.end()) return half;
  const auto renewal = renewed_.find(unique_key);
  return renewal != renewed_.end() && renewal->second > log_offset ? table_.find(renewal->second)
                                                                   : table_.end();
}

Task<Result<HeldRecords>> OpenHalves::read_some(store::LogOffset& start, store::LogOffset end) {
  HeldRecords step;
  auto next = table_.lower_bound(start);
  for (; next != table_.end() && next->first < end && !step.is_full(); ++next) {
    step.add(next->first, next->second.size);
  }
  start = next == table_.end() ? INT64_MAX : next->first;
  if (const auto read = co_await step.read(store_); !read) co_return pass_on(read);
  co_return std::move(step);
}

std::int32_t OpenHalves::count_check(store::LogOffset half) {
  progress_.note_change();
  return ++table_.at(half).checks;
}

void OpenHalves::decide(const protocol::RecordView& half, Answer answer) {
  const Half open = table_.extract(half.log_offset).mapped();
  // Out here, since a rollback's draft borrows it.
  std::string op_body;
  Draft draft = Draft::copy_of(half, store_host_);
  if (open.checks > 0) draft.annotate(property::transaction_checks, open.checks);
  std::string unique_key;

  if (answer == Answer::commit && !draft.return_to_its_topic(catalog_, half)) {
    warnings_.warn("dropped a committed message for topic {}, which has been deleted",
                   draft.find(property::real_topic));
    answer = Answer::rollback;
  }
  if (answer == Answer::commit) {
    draft.remove({property::real_topic, property::real_queue_id});
    draft.record.sys_flag |= protocol::sys_flag::transaction_commit;
  } else if (answer == Answer::set_aside) {
    draft.move_to(store::discarded_half_topic, queue_of(store::discarded_half_topic));
  } else if (answer == Answer::carry) {
    unique_key = draft.find(property::unique_key);
    draft.remove({rocketmq_origin_property});
    // The copy's age starts again.
    if (const auto immunity = immunity_of(half)) {
      const Duration left = std::clamp(*immunity - age_of(half), Duration(), *immunity);
      draft.annotate(property::check_immunity_seconds,
                     std::chrono::ceil<std::chrono::seconds>(left).count());
    }
    draft.move_to(store::half_topic, followed_.queue);
  } else {
    op_body = fmt::format("{},", open.queue_offset);
    draft = op_record(op_body);
  }
  draft.record.prepared_transaction_offset = settling(half.log_offset);
  batch_.begin_run(draft.queue());
  draft.add_to(batch_);
  decided_.push_back({half.log_offset, open, answer, std::move(unique_key)});
  progress_.note_change();
}

Task<std::vector<Result<void>>> OpenHalves::store_decisions() {
  std::vector<Result<void>> outcomes(decided_.size());
  if (!decided_.empty()) co_await store_.append(batch_);
  for (std::size_t i = 0; i < decided_.size(); ++i) {
    auto& [log_offset, half, answer, unique_key] = decided_[i];
    const store::AppendBatch::Run& run = batch_.runs()[i];
    progress_.note_outcome(run);
    if (run.outcome != store::AppendBatch::Outcome::stored) {
      outcomes[i] = refusal_of(batch_, run);
      // A producer that did answer must not lose its message to the check limit.
      if (answer == Answer::commit || answer == Answer::rollback) half.checks = 0;
      table_.emplace(log_offset, half);
      continue;
    }
    if (answer != Answer::rollback) owed_ops_.insert(half.queue_offset);
    if (answer != Answer::carry) continue;
    table_[run.log_offset] = {run.queue_offset, static_cast<std::int32_t>(run.bytes), half.checks};
    if (!unique_key.empty()) renewed_[unique_key] = run.log_offset;
  }
  batch_.clear();
  decided_.clear();
  if (owed_ops_.size() >= 10 * offsets_per_op_record) std::ignore = co_await store_owed_ops();
  co_return std::move(outcomes);
}

Task<Result<void>> OpenHalves::resume(const protocol::RecordView& set_aside) {
  if (resumed_.contains(set_aside.log_offset)) co_return {};
  Draft half = Draft::copy_of(set_aside, store_host_);
  half.remove({property::transaction_checks});
  half.move_to(store::half_topic, queue_of(store::half_topic));
  half.record.prepared_transaction_offset = settling(set_aside.log_offset);
  const auto stored = co_await half.append_to(store_);
  if (!stored) co_return pass_on(stored);
  progress_.note_outcome(*stored);
  resumed_.insert(set_aside.log_offset);
  progress_.note_change();
  co_return {};
}

Task<Result<bool>> OpenHalves::carry_some_below(store::LogOffset start) {
  if (const auto followed = co_await follow(); !followed) co_return pass_on(followed);
  resumed_.erase(resumed_.begin(), resumed_.lower_bound(start));
  store::LogOffset next = 0;
  const auto step = co_await read_some(next, start);
  if (!step) co_return pass_on(step);
  for (const Result<protocol::RecordView>& half : step->records()) {
    if (half) {
      decide(*half, Answer::carry);
    } else {
      log::error("{}, and its transaction cannot be committed", half.error().message);
      // Those before it have left the table, so it is the first.
      close(table_.begin()->first);
      progress_.note_change();
    }
  }
  batch_.is_essential = true;
  const std::vector<Result<void>> outcomes = co_await store_decisions();
  batch_.is_essential = false;
  for (const Result<void>& outcome : outcomes) {
    if (!outcome) co_return pass_on(outcome);
  }
  co_return next >= start;
}

}  // namespace ramjet::broker
