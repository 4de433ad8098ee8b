#pragma once

#include <coroutine>

#include "runtime/clock.h"
#include "runtime/job.h"

// A core is a thread that runs a loop. Each turn collects finished I/O, due timers and jobs from
// other cores, runs them and all that they schedule, runs the end-of-turn jobs, and then sends what
// the turn left for other cores and for the kernel. Everything here must be called on a core.

namespace ramjet {

/// From 0 to core_count() - 1.
using CoreId = unsigned;

CoreId this_core();
unsigned core_count();

/// Cheaper than now(), and earlier by at most the work of this turn.
Instant turn_began();

/// Runs the job later in this turn.
void schedule(Job& job);

/// Runs the job once this turn has nothing else to do: the place to send a batch.
void schedule_at_end_of_turn(Job& job);

/// Runs the job in the next turn, after new I/O has had its chance.
void schedule_next_turn(Job& job);

/// Runs the job on `core`, which may be this one. Jobs from one core to another keep their order.
void schedule_on(CoreId core, Job& job);

template <void (*enqueue)(Job&)>
class Requeue final : public Resumption {
 public:
  void await_suspend(std::coroutine_handle<> coroutine) {
    coroutine_ = coroutine;
    enqueue(*this);
  }
};

[[nodiscard]] inline Requeue<schedule_at_end_of_turn> end_of_turn() { return {}; }

/// Await this inside a long computation, so that the core's other work goes on.
[[nodiscard]] inline Requeue<schedule_next_turn> next_turn() { return {}; }

}  // namespace ramjet
