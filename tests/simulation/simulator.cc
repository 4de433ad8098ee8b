#include "tests/simulation/simulator.h"

#include <algorithm>
#include <vector>

#include "runtime/gate.h"
#include "runtime/reactor.h"

namespace ramjet::simulation {
namespace {

/// What has not ended by then never will.
constexpr Duration hang_time = 2h;
constexpr Duration wall_time_at_start = 1'700'000'000s;

Duration elapsed{};

/// The simulated disk needs only timers, and there is no simulated network.
class NoSockets final : public IoEngine {
 public:
  void submit(IoRequest&) override { RAMJET_ASSERT(!"no system call in a simulation"); }
  void cancel(IoRequest&) override {}
  void poll(std::optional<Duration>, JobList&) override {}
};

class MainJob final : public Job {
 public:
  explicit MainJob(Task<void> main) : main_(std::move(main)) {}

  void run() override {
    has_begun_ = true;
    gate_.spawn(std::move(main_));
  }
  bool has_ended() const { return has_begun_ && gate_.running() == 0; }

 private:
  Task<void> main_;
  bool has_begun_ = false;
  Gate gate_;
};

}  // namespace

// The linker sends the standard clocks' calls here; see CMakeLists.txt.
Instant steady_time() asm("__wrap__ZNSt6chrono3_V212steady_clock3nowEv");
Instant steady_time() { return Instant(elapsed); }

std::chrono::system_clock::time_point wall_time() asm(
    "__wrap__ZNSt6chrono3_V212system_clock3nowEv");
std::chrono::system_clock::time_point wall_time() {
  return std::chrono::system_clock::time_point(wall_time_at_start + elapsed);
}

Simulator::Simulator(std::uint64_t seed, bool prints_trace)
    : seed_(seed), random_(Random(seed).next()), prints_trace_(prints_trace) {
  elapsed = {};
  log::divert_to(this);
}

Simulator::~Simulator() { log::divert_to(nullptr); }

void Simulator::run(unsigned cores, Task<void> main) {
  Machine machine{.general_pool{"", 0}, .name_lookup_pool{"", 0}};
  for (CoreId core = 0; core < cores; ++core) {
    machine.reactors.push_back(std::make_unique<Reactor>(machine, core, cores, Descriptor(),
                                                         std::make_unique<NoSockets>()));
  }
  MainJob main_job(std::move(main));
  machine.reactors.front()->schedule(main_job);

  const Instant deadline = now() + hang_time;
  // A turn takes time, and now and then a core loses its CPU. So cores overtake each other.
  std::vector<Instant> busy_until(cores);
  while (!main_job.has_ended()) {
    if (machine.general_pool.run_one()) continue;
    Instant earliest = deadline;
    CoreId next = 0;
    for (CoreId core = 0; core < cores; ++core) {
      const Instant due =
          std::max(machine.reactors[core]->next_step().value_or(deadline), busy_until[core]);
      if (due >= earliest) continue;
      earliest = due;
      next = core;
    }
    const bool hangs = earliest == deadline;
    RAMJET_ASSERT(!hangs);
    elapsed = std::max(elapsed, earliest.time_since_epoch());
    machine.reactors[next]->step();
    busy_until[next] = now() + 1ns + random_.up_to(random_.one_in(50) ? 5ms : 20us);
  }
}

void Simulator::record(std::string_view line) {
  trace_hash_ = Random(trace_hash_ ^ std::hash<std::string_view>()(line)).next() + elapsed.count();
  take(line);
}

void Simulator::take(std::string_view line) {
  if (prints_trace_) fmt::print("{:11.6f}  {}\n", elapsed / 1.0s, line);
}

}  // namespace ramjet::simulation
