#include "broker/schedule/scheduler.h"

#include <algorithm>

#include "runtime/log.h"

namespace ramjet::broker {
namespace {

constexpr Duration save_delay = 5s;
constexpr Duration retry_delay = 1s;
/// Due times are by the wall clock, which may be set forward during a sleep.
constexpr Duration longest_sleep = 5s;

}  // namespace

Scheduler::Scheduler(const Options& options, Catalog& catalog, store::Store& store,
                     protocol::Host store_host)
    : LazySaver(save_delay), timetable_(options, catalog.view(), store, store_host) {}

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

Task<Result<void>> Scheduler::let_go_below(store::LogOffset start) {
  for (bool is_done = false; !is_done;) {
    // Releases get their turn between these steps.
    co_await next_turn();
    if (!may_let_go_) co_return fail(std::errc::operation_canceled, "the broker is stopping");
    const Semaphore::Permit alone = co_await stepping_.acquire();
    const auto carried = co_await timetable_.carry_some_below(start);
    arrived_.notify_all();
    if (!timetable_.is_saved()) note_change();
    if (!carried) co_return pass_on(carried);
    is_done = *carried;
  }
  if (timetable_.is_saved()) co_return {};
  co_return co_await save_now();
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
    } else {
      co_await wait_for_work();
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

Task<Result<void>> Scheduler::step() {
  const Semaphore::Permit alone = co_await stepping_.acquire();
  const std::uint64_t changes = timetable_.changes();
  auto released = co_await timetable_.release_some();
  if (timetable_.changes() != changes) note_change();
  co_return released;
}

}  // namespace ramjet::broker
