#include <doctest/doctest.h>

#include <atomic>
#include <latch>
#include <memory>
#include <numeric>
#include <string>
#include <thread>
#include <vector>

#include "runtime/blocking.h"
#include "runtime/condition.h"
#include "runtime/cross_core.h"
#include "runtime/gate.h"
#include "runtime/semaphore.h"
#include "runtime/timer.h"
#include "tests/support/machine.h"

namespace ramjet {
namespace {

using Numbers = std::vector<int>;

constexpr Duration never = 24h;

Numbers first_numbers(int count) {
  Numbers numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

CoreId last_core() { return core_count() - 1; }

[[gnu::noinline]] const void* stack_position() { return __builtin_frame_address(0); }
Task<const void*> ready_task() { co_return stack_position(); }

ASYNC_TEST_CASE("a million awaits of a ready task do not grow the stack") {
  const void* first = co_await ready_task();
  const void* last = nullptr;
  for (int i = 0; i < 1'000'000; ++i) last = co_await ready_task();
  CHECK(last == first);
}

template <typename Awaiter>
Task<void> note_after(Awaiter (*pause)(), std::string* notes, char note) {
  co_await pause();
  *notes += note;
}

Task<void> note_when_notified(Condition* condition, std::string* notes, char note) {
  co_await condition->wait();
  *notes += note;
}

ASYNC_TEST_CASE("a turn runs its jobs, then its end-of-turn jobs, and only then the next turn's") {
  std::string notes;
  Condition condition;
  Gate tasks;
  tasks.spawn(note_after(next_turn, &notes, 'n'));
  tasks.spawn(note_after(end_of_turn, &notes, 'e'));
  tasks.spawn(note_when_notified(&condition, &notes, 'j'));
  condition.notify_all();
  co_await tasks.drain();
  CHECK(notes == "jen");
}

/// A core's own state.
struct Notebook {
  void note(int number) { notes.push_back(number); }
  Numbers read() { return notes; }
  CoreId core() { return this_core(); }

  Task<std::unique_ptr<CoreId>> fill_later(std::unique_ptr<CoreId> box) {
    co_await sleep_for(1ms);
    *box = this_core();
    co_return box;
  }

  Task<void> call_everyone(PerCore<Notebook>* notebooks, int rounds) {
    for (int round = 0; round < rounds; ++round) {
      co_await notebooks->call_all(&Notebook::note, round);
    }
  }

  Numbers notes;
};

ASYNC_TEST_CASE("a call runs on the owner's core and resumes on the caller's") {
  CHECK(core_count() == test::runtime_options().cores);
  PerCore<Notebook> notebooks;
  for (CoreId core = 0; core < core_count(); ++core) {
    CHECK(co_await notebooks.call(core, &Notebook::core) == core);
    CHECK(this_core() == 0);
    const auto box =
        co_await notebooks.call(core, &Notebook::fill_later, std::make_unique<CoreId>());
    CHECK(*box == core);
    CHECK(this_core() == 0);
  }
}

ASYNC_TEST_CASE("no call is lost while all cores call each other and keep falling asleep") {
  constexpr int rounds = 500;
  PerCore<Notebook> notebooks;
  co_await notebooks.call_all(&Notebook::call_everyone, &notebooks, rounds);
  for (CoreId core = 0; core < core_count(); ++core) {
    CHECK((co_await notebooks.call(core, &Notebook::read)).size() == rounds * core_count());
  }
}

ASYNC_TEST_CASE("posts and calls keep their order, even when a busy core's ring overflows") {
  constexpr int turns = 1000;
  PerCore<Notebook> notebooks;
  std::latch all_sent(1);
  if (last_core() != 0) post_to(last_core(), [&] { all_sent.wait(); });

  Gate calls;
  for (int number = 0; number < 2 * turns; number += 2) {
    post_to(last_core(), [&, number] { notebooks.local().note(number); });
    calls.spawn(notebooks.call(last_core(), &Notebook::note, number + 1));
    co_await next_turn();
  }
  all_sent.count_down();
  co_await calls.drain();
  CHECK(co_await notebooks.call(last_core(), &Notebook::read) == first_numbers(2 * turns));
}

ASYNC_TEST_CASE("timers fire in the order of their last deadlines, and never early") {
  const Instant start = now();
  std::string fired;
  const auto note = [&](char name, Duration delay) {
    return [&, name, delay] {
      fired += name;
      CHECK(now() >= start + delay);
    };
  };
  Timer moved(note('m', 6ms));
  Timer late(note('l', 4ms));
  Timer early(note('e', 300us));
  Timer disarmed(note('x', 0ms));
  moved.arm_at(start);
  moved.arm_at(start + 6ms);
  late.arm_at(start + 4ms);
  early.arm_at(start + 300us);
  disarmed.arm_at(start);
  disarmed.disarm();
  Timer(note('y', 0ms)).arm_at(start);

  co_await sleep_until(start + 7ms);
  CHECK(now() >= start + 7ms);
  CHECK(fired == "elm");
  CHECK_FALSE(moved.armed());
}

ASYNC_TEST_CASE("a task that yields each turn starves no timer") {
  bool fired = false;
  Timer timer([&] { fired = true; });
  timer.arm_in(2ms);
  const Instant deadline = now() + 60s;
  while (!fired && now() < deadline) co_await next_turn();
  CHECK(fired);
}

ASYNC_TEST_CASE("a condition wakes its waiters in order, and may be gone when they resume") {
  std::string notes;
  Gate waiters;
  {
    Condition condition;
    for (const char name : {'a', 'b', 'c'}) {
      waiters.spawn(note_when_notified(&condition, &notes, name));
    }
    CHECK(waiters.running() == 3);
    condition.notify_all();
    CHECK(notes == "");
  }
  co_await waiters.drain();
  CHECK(notes == "abc");
  CHECK(waiters.running() == 0);
}

ASYNC_TEST_CASE("a wait tells a notification from its deadline") {
  Condition condition;
  CHECK_FALSE(co_await condition.wait_until(now() + 1ms));

  Timer notifier([&] { condition.notify_all(); });
  notifier.arm_in(1ms);
  CHECK(co_await condition.wait_until(now() + never));
}

ASYNC_TEST_CASE("cancellation ends present and future sleeps") {
  Cancellation cancellation;
  CHECK(co_await cancellation.sleep_for(1ms));

  Timer canceller([&] { cancellation.request(); });
  canceller.arm_in(1ms);
  CHECK_FALSE(co_await cancellation.sleep_for(never));
  CHECK_FALSE(co_await cancellation.sleep_for(never));
}

Task<void> spawn_chain(Gate* gate, int* links_left) {
  co_await next_turn();
  if (--*links_left > 0) gate->spawn(spawn_chain(gate, links_left));
}

ASYNC_TEST_CASE("a gate drains the tasks that its tasks spawn too") {
  Gate gate;
  int links_left = 10;
  gate.spawn(spawn_chain(&gate, &links_left));
  co_await gate.drain();
  CHECK(links_left == 0);
}

Task<void> hold(Semaphore* semaphore, int units, Numbers* events) {
  const auto permit = co_await semaphore->acquire(units);
  events->push_back(units);
  co_await next_turn();
  events->push_back(-units);
}

ASYNC_TEST_CASE("a semaphore serves in order, and a request over its capacity runs alone") {
  Semaphore semaphore(10);
  Numbers events;
  Gate holders;
  for (const int units : {6, 5, 1, 99, 2}) holders.spawn(hold(&semaphore, units, &events));
  co_await holders.drain();
  CHECK(events == Numbers{6, -6, 5, 1, -5, -1, 99, -99, 2, -2});
}

ASYNC_TEST_CASE("the parts of a budget wait for their own units, and then for the whole's") {
  Semaphore whole(10);
  Semaphore left(7, &whole);
  Semaphore right(7, &whole);
  Numbers events;
  Gate holders;
  holders.spawn(hold(&left, 6, &events));
  holders.spawn(hold(&left, 2, &events));
  holders.spawn(hold(&right, 9, &events));
  co_await holders.drain();
  CHECK(events == Numbers{6, -6, 9, -9, 2, -2});
}

struct Blocker {
  Task<void> block_often(std::atomic<int>* sum) {
    Gate calls;
    for (int i = 0; i < 200; ++i) calls.spawn(block_once(sum));
    co_await calls.drain();
  }

  static Task<void> block_once(std::atomic<int>* sum) {
    const CoreId core = this_core();
    const std::thread::id core_thread = std::this_thread::get_id();
    const std::thread::id pool_thread = co_await run_blocking([&] {
      ++*sum;
      return std::this_thread::get_id();
    });
    CHECK(pool_thread != core_thread);
    CHECK(this_core() == core);
  }
};

ASYNC_TEST_CASE("blocking work runs off the core, and comes back to the core that it left") {
  std::atomic<int> sum = 0;
  PerCore<Blocker> blockers;
  co_await blockers.call_all(&Blocker::block_often, &sum);
  CHECK(sum == 200 * core_count());
}

Task<void> hang_a_look_up(std::latch* released) {
  co_await run_blocking(
      [&] {
        released->wait();
        return 0;
      },
      Pool::name_lookup);
}

ASYNC_TEST_CASE("hung name look-ups hold up neither the core nor other blocking work") {
  std::latch released(1);
  Gate look_ups;
  for (int i = 0; i < 16; ++i) look_ups.spawn(hang_a_look_up(&released));
  CHECK(co_await run_blocking([] { return 7; }) == 7);
  CHECK(look_ups.running() == 16);
  released.count_down();
  co_await look_ups.drain();
}

}  // namespace
}  // namespace ramjet
