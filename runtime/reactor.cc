#include "runtime/reactor.h"

#include <sched.h>
#include <sys/eventfd.h>

#include <algorithm>

#include "runtime/assert.h"
#include "runtime/expectation.h"
#include "runtime/io.h"

namespace ramjet {
namespace {

thread_local Reactor* current_reactor = nullptr;

/// A core whose ring is full is busy, and tells nobody when it has made room.
constexpr Duration full_ring_retry = 100us;

/// Waking a sleeping CPU takes longer than most waits within a send.
constexpr Duration usual_spin = 50us;
/// Beside a longer wait than this, waking is cheap.
constexpr Duration longest_spin = 500us;
/// A longer turn has served a batch. Its senders do not wait for each answer, so for some turns'
/// time a spin would only cost CPU.
constexpr Duration longest_light_turn = 20us;
constexpr int turns_without_spin = 8;
constexpr Duration longest_load_memory = 1ms;
/// A look for work takes no longer, unless another thread has run meanwhile.
constexpr Duration longest_look = 3us;
/// A thread that keeps the CPU this long would give it up sooner to a core that had slept.
constexpr Duration longest_yield = 1ms;
constexpr Duration shortest_spin_pause = 5ms;
constexpr Duration longest_spin_pause = 2s;

}  // namespace

Reactor::Reactor(Machine& machine, CoreId id, unsigned cores, Descriptor wake_up,
                 std::unique_ptr<IoEngine> engine)
    : machine_(machine),
      id_(id),
      wake_up_(std::move(wake_up)),
      engine_(std::move(engine)),
      incoming_(cores),
      outgoing_(cores) {}

Reactor& Reactor::current() {
  RAMJET_ASSERT(current_reactor != nullptr);
  return *current_reactor;
}

ThreadPool& Reactor::pool(Pool pool) {
  switch (pool) {
    case Pool::general:
      return machine_.general_pool;
    case Pool::background:
      return machine_.background_pool;
    case Pool::name_lookup:
      return machine_.name_lookup_pool;
  }
}

void Reactor::run() {
  current_reactor = this;
  for (;;) {
    const bool sent_all = turn();
    if (stopped_) break;
    if (sent_all && machine_.spins && spin()) continue;
    const std::optional<Duration> timeout = time_to_sleep();
    poll(sent_all ? timeout : std::min(timeout.value_or(full_ring_retry), full_ring_retry));
  }
  current_reactor = nullptr;
}

void Reactor::step() {
  current_reactor = this;
  turn();
  engine_->poll(Duration::zero(), ready_);
  current_reactor = nullptr;
}

std::optional<Instant> Reactor::next_step() const {
  const bool has_jobs = !ready_.empty() || !next_turn_.empty() || has_mail() ||
                        !std::ranges::all_of(outgoing_, &JobList::empty);
  if (has_jobs) return now();
  if (timers_.empty()) return std::nullopt;
  return timers_.begin()->first;
}

bool Reactor::turn() {
  turn_began_ = now();
  receive_jobs();
  fire_timers();
  run_jobs();
  return send_jobs();
}

void Reactor::remove_timer(Timer& timer) {
  auto entry = timers_.lower_bound(timer.deadline_);
  while (entry->second != &timer) ++entry;
  timers_.erase(entry);
}

void Reactor::receive_jobs() {
  for (JobChannel& channel : incoming_) channel.receive_into(ready_);
  inbox_.receive_into(ready_);
  ready_.splice(std::move(next_turn_));
}

void Reactor::fire_timers() {
  while (!timers_.empty() && timers_.begin()->first <= turn_began_) {
    Timer& timer = *timers_.begin()->second;
    timer.disarm();
    timer.on_expiry_();
  }
}

void Reactor::run_jobs() {
  do {
    while (!ready_.empty()) ready_.pop().run();
    ready_.splice(std::move(at_end_of_turn_));
  } while (!ready_.empty());
}

bool Reactor::send_jobs() {
  bool sent_all = true;
  for (CoreId core = 0; core < outgoing_.size(); ++core) {
    if (outgoing_[core].empty()) continue;
    Reactor& receiver = *machine_.reactors[core];
    sent_all &= receiver.incoming_[id_].try_send(outgoing_[core]);
    receiver.wake_if_asleep();
  }
  return sent_all;
}

void Reactor::send_from_any_thread(Job& job) {
  inbox_.send(job);
  wake_if_asleep();
}

void Reactor::wake_if_asleep() {
  if (asleep_.load() && asleep_.exchange(false)) eventfd_write(wake_up_.number(), 1);
}

std::optional<Duration> Reactor::time_to_sleep() const {
  if (!next_turn_.empty()) return Duration::zero();
  if (timers_.empty()) return std::nullopt;
  return std::max(Duration::zero(), timers_.begin()->first - now());
}

void Reactor::expect_work_within(Duration wait) {
  if (wait <= longest_spin) work_expected_by_ = turn_began_ + wait;
}

Duration Reactor::patience_after_turn(Instant end) {
  const Duration length = end - turn_began_;
  if (length > longest_light_turn) {
    loaded_until_ = end + std::min(turns_without_spin * length, longest_load_memory);
  }
  return std::max(end < loaded_until_ ? 0s : usual_spin, work_expected_by_ - end);
}

/// Yields whether it has found work. It lets any other thread go first: the work often comes from
/// one that shares the CPU.
bool Reactor::spin() {
  Instant time = now();
  if (time < no_spin_before_) return false;
  const Duration patience = patience_after_turn(time);
  const Instant deadline = time + std::min(patience, time_to_sleep().value_or(patience));
  while (time < deadline) {
    engine_->poll(Duration::zero(), ready_);
    if (!ready_.empty() || has_mail()) return true;
    sched_yield();
    const Instant before = std::exchange(time, now());
    if (time - before < longest_look) spin_time_ += time - before;
    if (time - before > longest_yield) pause_spinning(time);
  }
  return false;
}

/// For longer each time, while the CPU stays contended.
void Reactor::pause_spinning(Instant time) {
  const bool is_again = time - no_spin_before_ < spin_pause_ + 4 * shortest_spin_pause;
  spin_pause_ =
      std::clamp(is_again ? 2 * spin_pause_ : 0s, shortest_spin_pause, longest_spin_pause);
  no_spin_before_ = time + spin_pause_;
}

void Reactor::poll(std::optional<Duration> timeout) {
  // Announce sleep before the last look: a sender that publishes after the look then sees it.
  if (timeout != Duration::zero()) asleep_.store(true);
  engine_->poll(has_mail() ? Duration::zero() : timeout, ready_);
  asleep_.store(false, std::memory_order_relaxed);
}

bool Reactor::has_mail() const {
  return !inbox_.empty() || !std::ranges::all_of(incoming_, &JobChannel::empty);
}

// What core.h, expectation.h, io.h and timer.h declare, so that those need not include reactor.h.

CoreId this_core() { return Reactor::current().id(); }
unsigned core_count() { return Reactor::current().core_count(); }
Instant turn_began() { return Reactor::current().turn_began(); }
void schedule(Job& job) { Reactor::current().schedule(job); }
void schedule_at_end_of_turn(Job& job) { Reactor::current().schedule_at_end_of_turn(job); }
void schedule_next_turn(Job& job) { Reactor::current().schedule_next_turn(job); }
void schedule_on(CoreId core, Job& job) { Reactor::current().schedule_on(core, job); }

Expectation::Expectation(Duration wait) { Reactor::current().expect_work_within(wait); }
Expectation::~Expectation() { Reactor::current().expect_work_within(0s); }

void submit_io(IoRequest& request) { Reactor::current().engine().submit(request); }

void IoSlot::cancel() {
  if (request_ != nullptr) Reactor::current().engine().cancel(*request_);
}

void Timer::arm_at(Instant deadline) {
  disarm();
  deadline_ = deadline;
  armed_ = true;
  Reactor::current().add_timer(*this);
}

void Timer::disarm() {
  if (std::exchange(armed_, false)) Reactor::current().remove_timer(*this);
}

}  // namespace ramjet
