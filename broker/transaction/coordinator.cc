#include "broker/transaction/coordinator.h"

#include <algorithm>

#include "protocol/messages/offsets.h"
#include "protocol/properties.h"
#include "runtime/log.h"

namespace ramjet::broker {
namespace {

namespace property = protocol::property;
using protocol::ResponseCode;
using Answer = OpenHalves::Answer;

constexpr Duration save_delay = 5s;
constexpr Duration retry_delay = 1s;

/// A promoted RocketMQ slave asks again about the commits whose op records it lacks.
constexpr Duration ops_delay = 100ms;
/// Between a replica's steps, so that each takes in a good deal.
constexpr Duration following_pause = 50ms;

Failure not_open(store::LogOffset offset) {
  return fail(ResponseCode::system_error,
              "no open transaction has its half message at log offset {}: it has ended already, or "
              "never began",
              offset);
}

}  // namespace

Coordinator::Coordinator(const Options& options, protocol::Host store_host, Catalog& catalog,
                         store::Store& store, Producers& producers, protocol::Server& server,
                         PerCore<HalfQuota>& quotas)
    : LazySaver(save_delay),
      options_(options),
      catalog_(catalog),
      store_(store),
      quotas_(quotas),
      halves_(store, catalog.view(), store_host),
      checker_(options, store_host, catalog.view(), halves_, producers, server),
      is_master_(store.is_leading()) {
  catalog.on_topic_deleted([this](const std::string& topic) { verdicts_.erase(topic); });
}

Task<Result<void>> Coordinator::start() {
  if (auto opened = co_await halves_.open(); !opened) co_return opened;
  // A failure is tried again, and a start must succeed on a full disk.
  if (!halves_.is_saved()) std::ignore = co_await save_now();
  co_await halves_.watch([this] {
    may_have_news_ = true;
    has_work_.notify_all();
  });
  publish_quota();
  running_.spawn(run());
  co_return {};
}

Task<Result<void>> Coordinator::stop() {
  RAMJET_ASSERT(endings_.empty());
  stopping_.request();
  has_work_.notify_all();
  co_await running_.drain();
  co_return co_await LazySaver::stop();
}

Task<Result<void>> Coordinator::lead() {
  is_master_ = may_have_news_ = true;
  has_work_.notify_all();
  co_return {};
}

/// A Ramjet master is asked too: it may have taken over from RocketMQ since the last round.
Task<Result<void>> Coordinator::fetch(const Source& master) {
  const auto checked = co_await master.connection.call(
      protocol::QueryConsumerOffsetRequest{.group = std::string(checking_group),
                                           .topic = std::string(store::half_topic),
                                           .set_zero_if_not_found = false},
      Source::call_timeout);
  if (!checked && checked.error().code != ResponseCode::query_not_found)
    co_return pass_on(checked, "cannot copy the progress of transactions");
  fetched_ = checked ? checked->offset : 0;
  co_return {};
}

Task<Result<void>> Coordinator::adopt() {
  {
    const Semaphore::Permit alone = co_await stepping_.acquire();
    const auto kept_up = co_await halves_.keep_up();
    if (!halves_.is_saved()) note_change();
    if (!kept_up) co_return kept_up;
    const std::uint64_t changes = halves_.changes();
    halves_.close_before(fetched_);
    if (halves_.changes() == changes) co_return {};
  }
  // The log would not tell of those after a crash.
  co_return co_await save_now();
}

Task<Result<void>> Coordinator::end(const protocol::EndTransactionRequest* request,
                                    protocol::SharedClearance clearance) {
  Ending ending{.request = *request, .clearance = std::move(clearance)};
  endings_.push_back(&ending);
  has_work_.notify_all();
  co_await ending.settled.wait();
  co_return std::move(ending.outcome);
}

Task<Result<void>> Coordinator::resume(const protocol::RecordView* set_aside) {
  const Semaphore::Permit between_steps = co_await stepping_.acquire();
  if (auto leading = co_await halves_.lead(); !leading) co_return leading;
  note_change();
  co_return co_await halves_.resume(*set_aside);
}

Task<Result<void>> Coordinator::let_go_below(store::LogOffset start) {
  for (bool is_done = false; !is_done;) {
    // Answers get their turn between these steps.
    co_await next_turn();
    if (!may_let_go_) co_return fail(std::errc::operation_canceled, "the broker is stopping");
    const Semaphore::Permit alone = co_await stepping_.acquire();
    const auto carried = co_await let_go_of_some(start);
    if (!halves_.is_saved()) note_change();
    if (!carried) co_return pass_on(carried);
    is_done = *carried;
  }
  if (halves_.is_saved()) co_return {};
  co_return co_await save_now();
}

Task<Result<bool>> Coordinator::let_go_of_some(store::LogOffset start) {
  if (!is_master_) co_return (co_await halves_.forget_below(start)).map([] { return true; });
  if (const auto leading = co_await halves_.lead(); !leading) co_return pass_on(leading);
  co_return co_await halves_.carry_some_below(start);
}

Task<void> Coordinator::run() {
  while (!stopping_.requested()) {
    if (const auto stepped = co_await step(); !stepped) {
      log::warn("transactions have to wait: {}", stepped.error().message);
      for (Ending* ending : std::exchange(endings_, {})) {
        ending->outcome = stepped;
        ending->settled.notify_all();
      }
      co_await stopping_.sleep_for(retry_delay);
    } else if (is_master_) {
      co_await wait_for_work();
    } else {
      co_await wait_for_news();
    }
  }
}

Task<void> Coordinator::wait_for_work() {
  const std::optional<Instant> next_check = checker_.next_step();
  if (!endings_.empty() || may_have_news_ || stopping_.requested()) {
    co_await end_of_turn();
  } else if (next_check || next_ops_) {
    co_await has_work_.wait_until(
        std::min(next_check.value_or(Instant::max()), next_ops_.value_or(Instant::max())));
  } else {
    co_await has_work_.wait();
  }
}

Task<void> Coordinator::wait_for_news() {
  const auto goes_on_following = [this] { return !is_master_ && !stopping_.requested(); };
  const Instant pause_end = now() + following_pause;
  while (goes_on_following() && now() < pause_end) co_await has_work_.wait_until(pause_end);
  if (goes_on_following() && !may_have_news_) co_await has_work_.wait();
}

Task<Result<void>> Coordinator::step() {
  const Semaphore::Permit alone = co_await stepping_.acquire();
  // The halves of the answers so far have been acknowledged, so following finds them all.
  const std::size_t answers = endings_.size();
  may_have_news_ = false;
  const std::uint64_t changes = halves_.changes();
  Result<void> done = co_await (is_master_ ? work(answers) : halves_.keep_up());
  if (halves_.changes() != changes) note_change();
  publish_quota();
  co_return done;
}

Task<Result<void>> Coordinator::work(std::size_t answers) {
  Result<void> done = co_await halves_.lead();
  if (done) done = co_await halves_.follow();
  if (!done) co_return done;
  if (answers > 0) co_await settle_endings(answers);
  if (const auto due = checker_.next_step(); due && now() >= *due) {
    done = co_await checker_.check_some();
  }
  checker_.plan_round();

  if (next_ops_ && now() >= *next_ops_) {
    const auto stored = co_await halves_.store_owed_ops();
    next_ops_ = stored ? std::nullopt : std::optional(now() + retry_delay);
  }
  if (!next_ops_ && halves_.owes_ops()) next_ops_ = now() + ops_delay;
  co_return done;
}

Task<Result<void>> Coordinator::save() {
  Progress::Sealed sealed;
  {
    const Semaphore::Permit between_steps = co_await stepping_.acquire();
    sealed = co_await halves_.seal();
  }
  co_return co_await halves_.save(std::move(sealed));
}

void Coordinator::publish_quota() {
  const bool is_exhausted = std::ssize(halves_.table()) >= options_.max_open_transactions;
  if (std::exchange(is_quota_exhausted_, is_exhausted) == is_exhausted) return;
  for (CoreId core = 0; core < core_count(); ++core) {
    post_to(core, [this, is_exhausted] { quotas_.local().set_exhausted(is_exhausted); });
  }
}

/// Settles as many of the oldest `count` as one step may.
Task<void> Coordinator::settle_endings(std::size_t count) {
  std::vector<Ending*> taken;
  std::vector<Ending*> with_half;
  HeldRecords halves;
  while (taken.size() < std::min(count, HeldRecords::max_count) && !halves.is_full()) {
    Ending& ending = *taken.emplace_back(endings_.front());
    endings_.pop_front();
    const auto half = halves_.find(ending.request.log_offset, ending.request.message_id);
    if (half == halves_.table().end()) {
      ending.outcome = not_open(ending.request.log_offset);
      continue;
    }
    with_half.push_back(&ending);
    halves.add(half->first, half->second.size);
  }

  const auto read = co_await halves.read(store_);
  std::vector<Ending*> deciding;
  for (std::size_t i = 0; i < with_half.size(); ++i) {
    Ending& ending = *with_half[i];
    const Result<protocol::RecordView> half = read ? halves.records()[i] : pass_on(read);
    ending.outcome = half ? protocol::check(ending.clearance, *half) : pass_on(half);
    if (ending.outcome) ending.outcome = admit(ending.request, *half);
    if (!ending.outcome) continue;
    const bool is_commit = ending.request.answer == protocol::sys_flag::transaction_commit;
    halves_.decide(*half, is_commit ? Answer::commit : Answer::rollback);
    ending.topic = protocol::Properties(half->properties).find(property::real_topic);
    deciding.push_back(&ending);
  }

  std::vector<Result<void>> outcomes = co_await halves_.store_decisions();
  for (std::size_t i = 0; i < deciding.size(); ++i) {
    deciding[i]->outcome = std::move(outcomes[i]);
    count_verdict(*deciding[i]);
  }
  for (Ending* ending : taken) ending->settled.notify_all();
}

void Coordinator::count_verdict(const Ending& ending) {
  if (!ending.outcome || catalog_.view().find_topic(ending.topic) == nullptr) return;
  auto& [commits, rollbacks] = verdicts_[ending.topic];
  ++(ending.request.answer == protocol::sys_flag::transaction_commit ? commits : rollbacks);
}

Result<void> Coordinator::admit(const protocol::EndTransactionRequest& request,
                                const protocol::RecordView& half) {
  if (!halves_.table().contains(half.log_offset)) return not_open(half.log_offset);
  if (protocol::Properties(half.properties).find(property::producer_group) !=
      request.producer_group) {
    return fail(ResponseCode::system_error, "producerGroup is not that of the half message");
  }
  if (half.log_offset == request.log_offset && half.queue_offset != request.queue_offset) {
    return fail(ResponseCode::system_error, "tranStateTableOffset is not that of the half message");
  }
  const std::optional<Duration> immunity = immunity_of(half);
  if (immunity && !request.answers_check &&
      age_of(half) > std::max(*immunity, options_.transaction_timeout)) {
    return fail(
        ResponseCode::illegal_operation,
        "the transaction is past its immunity time, and only the answer to a check can end it");
  }
  return {};
}

}  // namespace ramjet::broker
