#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "runtime/blocking.h"
#include "runtime/channel.h"
#include "runtime/clock.h"
#include "runtime/core.h"
#include "runtime/descriptor.h"
#include "runtime/io_engine.h"
#include "runtime/job.h"
#include "runtime/thread_names.h"
#include "runtime/thread_pool.h"
#include "runtime/timer.h"

namespace ramjet {

/// What the cores of one runtime know of each other. It is fixed before any of them runs.
struct Machine {
  std::vector<std::unique_ptr<Reactor>> reactors;
  /// Whether a core looks for more work for a moment before it sleeps.
  bool spins = false;
  // Declared last so that they end first: a pool thread may be waking a reactor.
  ThreadPool general_pool{"ramjet-pool", 4};
  ThreadPool background_pool{background_thread_name, 1};
  ThreadPool name_lookup_pool{"ramjet-dns", 1};
};

/// One core's loop; core.h describes a turn. Private to the runtime, which reaches it through
/// core.h, expectation.h, io.h, timer.h and blocking.h.
class Reactor {
 public:
  /// `wake_up` is the eventfd that `engine` watches.
  Reactor(Machine& machine, CoreId id, unsigned cores, Descriptor wake_up,
          std::unique_ptr<IoEngine> engine);

  static Reactor& current();

  /// Turns the loop on the calling thread, until a job calls stop().
  void run();
  void stop() { stopped_ = true; }

  /// In place of run(), for a simulator that takes all cores in turns on one thread. The first
  /// makes one turn and never sleeps. The second yields when the next is due, I/O apart.
  void step();
  std::optional<Instant> next_step() const;

  /// The only member that other threads may call.
  void send_from_any_thread(Job& job);

  CoreId id() const { return id_; }
  unsigned core_count() const { return static_cast<unsigned>(outgoing_.size()); }
  IoEngine& engine() { return *engine_; }
  Instant turn_began() const { return turn_began_; }
  /// The part of its thread's CPU time in which it only looked for work.
  Duration spin_time() const { return spin_time_; }
  void expect_work_within(Duration wait);
  ThreadPool& pool(Pool pool);

  void schedule(Job& job) { ready_.push(job); }
  void schedule_at_end_of_turn(Job& job) { at_end_of_turn_.push(job); }
  void schedule_next_turn(Job& job) { next_turn_.push(job); }
  void schedule_on(CoreId core, Job& job) { (core == id_ ? ready_ : outgoing_[core]).push(job); }

  void add_timer(Timer& timer) { timers_.emplace(timer.deadline_, &timer); }
  void remove_timer(Timer& timer);

 private:
  /// Yields what send_jobs() does.
  bool turn();
  void receive_jobs();
  void fire_timers();
  void run_jobs();
  /// Yields false if a ring was full.
  bool send_jobs();
  /// How long to spin.
  Duration patience_after_turn(Instant end);
  bool spin();
  void pause_spinning(Instant time);
  void poll(std::optional<Duration> timeout);
  std::optional<Duration> time_to_sleep() const;
  bool has_mail() const;
  void wake_if_asleep();

  Machine& machine_;
  const CoreId id_;
  const Descriptor wake_up_;
  const std::unique_ptr<IoEngine> engine_;

  // What other threads touch.
  std::vector<JobChannel> incoming_;
  JobInbox inbox_;
  alignas(cache_line_bytes) std::atomic<bool> asleep_ = false;

  alignas(cache_line_bytes) JobList ready_;
  JobList at_end_of_turn_;
  JobList next_turn_;
  std::vector<JobList> outgoing_;
  /// Those with one deadline fire in the order of their arming.
  std::multimap<Instant, Timer*> timers_;
  Instant turn_began_;
  Duration spin_time_{};
  Duration spin_pause_{};
  Instant no_spin_before_;
  Instant work_expected_by_;
  Instant loaded_until_;
  bool stopped_ = false;
};

}  // namespace ramjet
