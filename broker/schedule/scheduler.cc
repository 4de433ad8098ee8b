#include "broker/schedule/scheduler.h"

#include <algorithm>

#include "runtime/log.h"

namespace ramjet::broker {
namespace {

constexpr Duration save_delay = 5s;
constexpr Duration retry_delay = 1s;
/// Due times are by the wall clock, which may be set forward during a sleep.
constexpr Duration longest_sleep = 5s;
/// Between a replica's steps, so that each takes in a good deal.
constexpr Duration following_pause = 50ms;

}  // namespace

Scheduler::Scheduler(const Options& options, Catalog& catalog, store::Store& store,
                     protocol::Host store_host)
    : LazySaver(save_delay),
      timetable_(options, catalog.view(), store, store_host),
      is_master_(store.is_leading()) {}

Task<Result<void>> Scheduler::start() {
  if (auto opened = co_await timetable_.open(); !opened) co_return opened;
  // A failure is tried again, and a start must succeed on a full disk.
  if (!timetable_.is_saved()) std::ignore = co_await save_now();
  co_await timetable_.watch([this] { arrived_.notify_all(); });
  running_.spawn(run());
  co_return {};
}

Task<Result<void>> Scheduler::stop() {
  stopping_.request();
  arrived_.notify_all();
  co_await running_.drain();
  co_return co_await LazySaver::stop();
}

Task<Result<void>> Scheduler::lead() {
  is_master_ = true;
  arrived_.notify_all();
  co_return {};
}

/// A Ramjet master is asked too: it may have taken over from RocketMQ since the last round.
Task<Result<void>> Scheduler::fetch(const Source& master) {
  const auto levels =
      co_await master.connection.call(protocol::GetDelayOffsetsRequest{}, Source::call_timeout);
  auto offsets = levels ? parse_delay_offsets(levels->body) : pass_on(levels);
  if (!offsets) co_return pass_on(offsets, "cannot copy the delay offsets");
  const auto timers = co_await master.connection.exchange(
      protocol::GetTimerCheckRequest{.has_wheel = false}, Source::call_timeout);
  if (!timers) co_return pass_on(timers, "cannot copy the timers' checkpoint");

  // RocketMQ refuses it when its timers are switched off.
  const bool has_timers = timers->code() == protocol::ResponseCode::success;
  fetched_ = {std::move(*offsets), parse_timer_check(has_timers ? timers->frame().body : "")};
  may_have_rocketmq_releases_ = !master.is_ramjet || master.is_new;
  co_return {};
}

Task<Result<void>> Scheduler::adopt() {
  Result<void> done;
  {
    const Semaphore::Permit alone = co_await stepping_.acquire();
    done = co_await timetable_.heed(fetched_);
    if (!timetable_.is_saved()) note_change();
  }
  if (done && may_have_rocketmq_releases_) done = co_await timetable_.save_marks();
  co_return done;
}

Task<Result<void>> Scheduler::let_go_below(store::LogOffset start) {
  for (bool is_done = false; !is_done;) {
    // Releases get their turn between these steps.
    co_await next_turn();
    if (!may_let_go_) co_return fail(std::errc::operation_canceled, "the broker is stopping");
    const Semaphore::Permit alone = co_await stepping_.acquire();
    const auto carried = co_await let_go_of_some(start);
    arrived_.notify_all();
    if (!timetable_.is_saved()) note_change();
    if (!carried) co_return pass_on(carried);
    is_done = *carried;
  }
  if (timetable_.is_saved()) co_return {};
  co_return co_await save_now();
}

Task<Result<bool>> Scheduler::let_go_of_some(store::LogOffset start) {
  if (!is_master_) co_return (co_await timetable_.forget_below(start)).map([] { return true; });
  if (const auto leading = co_await timetable_.lead(); !leading) co_return pass_on(leading);
  co_return co_await timetable_.carry_some_below(start);
}

Task<Result<void>> Scheduler::save() {
  Result<Timetable::Sealed> sealed;
  {
    const Semaphore::Permit between_steps = co_await stepping_.acquire();
    sealed = co_await timetable_.seal();
  }
  if (!sealed) co_return pass_on(sealed);
  co_return co_await timetable_.save(std::move(*sealed));
}

Task<void> Scheduler::run() {
  while (!stopping_.requested()) {
    if (const auto stepped = co_await step(); !stepped) {
      log::warn("delayed messages have to wait: {}", stepped.error().message);
      co_await stopping_.sleep_for(retry_delay);
    } else if (timetable_.is_leading()) {
      co_await wait_for_work();
    } else {
      co_await wait_for_news();
    }
  }
}

Task<void> Scheduler::wait_for_work() {
  const std::optional<std::int64_t> due_ms = timetable_.next_due_ms();
  if (stopping_.requested() || timetable_.is_behind()) {
    co_await next_turn();
  } else if (due_ms) {
    const Duration left = *due_ms * 1ms - std::chrono::system_clock::now().time_since_epoch();
    co_await arrived_.wait_until(now() + std::min(left, longest_sleep));
  } else {
    co_await arrived_.wait();
  }
}

Task<void> Scheduler::wait_for_news() {
  const auto goes_on_following = [this] { return !is_master_ && !stopping_.requested(); };
  const Instant pause_end = now() + following_pause;
  while (goes_on_following() && now() < pause_end) co_await arrived_.wait_until(pause_end);
  if (goes_on_following() && !timetable_.is_behind()) co_await arrived_.wait();
}

Task<Result<void>> Scheduler::step() {
  const Semaphore::Permit alone = co_await stepping_.acquire();
  const std::uint64_t changes = timetable_.changes();
  auto done = co_await (is_master_ ? timetable_.lead() : timetable_.keep_up());
  if (done && timetable_.is_leading()) done = co_await timetable_.release_some();
  if (timetable_.changes() != changes) note_change();
  co_return done;
}

}  // namespace ramjet::broker
