#include "tests/simulation/scenario.h"

#include "tests/simulation/audit.h"
#include "tests/simulation/state_files.h"
#include "tests/simulation/workload.h"

namespace ramjet::simulation {
namespace {

constexpr int processes_per_seed = 8;

/// Each seed leaves some things out, so that what it does do happens often.
void choose_setting(World& world) {
  Random& random = world.random();
  world.options = {.dir = "data",
                   .flush = random.one_of({store::Flush::async, store::Flush::sync}),
                   .segment_size = random.one_of({4_KiB, 8_KiB, 32_KiB}),
                   .queue_file_size = random.one_of({60U, 200U, 1200U}),
                   .delay_levels = {level_delay_ms * 1ms}};
  if (random.one_in(3)) world.record_bytes = random.one_of({256, 512});

  world.queues = {{"orders", 0}};
  if (random.one_in(3)) return;
  for (const Queue& queue :
       {Queue{"orders", 1}, Queue{"orders", 2}, Queue{"audit", 0},
        Queue{std::string(store::level_topic), 1}, Queue{std::string(store::timer_topic), 0}}) {
    if (random.one_in(2)) world.queues.push_back(queue);
  }
}

class Scenario {
 public:
  explicit Scenario(World& world) : world_(world), disk_(world.disk), random_(world.random()) {}

  void play() {
    for (int left = processes_per_seed; left > 0 && !world_.broken_promise; --left) {
      is_last_ = left == 1;
      run_process();
    }
  }

 private:
  Hazards choose_hazards() {
    if (is_last_) return {};
    return {.crash = random_.one_of({0U, 0U, 20U, 60U, 200U}),
            .io_error = random_.one_of({0U, 0U, 0U, 50U})};
  }

  void run_process() {
    if (!is_last_ && random_.one_in(2)) world_.options.flush = choose_flush();
    if (is_last_ || random_.one_in(2)) disk_.make_room();
    const unsigned cores = random_.between(1U, 3);
    world_.simulator.trace("START on {} cores, with {} flush", cores,
                           world_.options.flush == store::Flush::sync ? "sync" : "async");
    disk_.start_process(choose_hazards());
    world_.simulator.run(cores, live());

    if (disk_.has_failed_a_sync()) world_.model.forgive_unsynced();
    if (random_.percent(60)) {
      world_.count("power cuts");
      disk_.cut_power();
      world_.model.forgive_unsynced();
    } else if (disk_.has_crashed()) {
      world_.count("kills");
    }
  }

  store::Flush choose_flush() { return random_.one_of({store::Flush::async, store::Flush::sync}); }

  Task<void> live() {
    if (uses_state_files_) {
      co_await state_files_.load();
      for (int saves = random_.between(0, 3); saves > 0; --saves) co_await state_files_.save_one();
      if (disk_.has_crashed()) co_return;
    }

    const auto opened = co_await store::Store::open(disk_, world_.options, [this] {
      world_.succeeded<void>(violation("it has given up"), "go on with the store");
    });
    if (disk_.has_failed_a_sync()) world_.model.forgive_unsynced();
    if (!opened && disk_.has_crashed()) world_.count("crashes during recovery");
    if (!world_.found_space(opened, "open the store")) co_return;
    store::Store& store = **opened;

    world_.simulator.trace("OPEN, and the log ends at {}", store.confirmed_end());
    const auto segment_size = static_cast<std::int64_t>(world_.options.segment_size);
    world_.expect(world_.model.recover_to(store.confirmed_end(), segment_size));
    disk_.set_hazards(choose_hazards());
    if (is_last_ || random_.one_in(2)) co_await audit(world_, store);
    if (!is_last_) co_await work(store);
    co_await stop(store);
  }

  Task<void> work(store::Store& store) {
    Workload workload(world_, store);
    co_await workload.run();
    if (disk_.is_filled() && !disk_.has_failed() && random_.one_in(2)) {
      co_await workload.make_room();
    }
    if (!disk_.has_failed() && random_.one_in(6)) co_await audit(world_, store);
    if (random_.percent(60)) disk_.crash();
  }

  Task<void> stop(store::Store& store) {
    world_.simulator.trace("STOP");
    if (!world_.found_space(co_await store.close(), "close the store")) co_return;
    world_.count("clean stops");
    world_.model.promise_durable(world_.model.promised_end());
  }

  World& world_;
  SimulatedDisk& disk_;
  Random& random_;
  StateFiles state_files_{world_};
  const bool uses_state_files_ = random_.one_in(4);
  bool is_last_ = false;
};

}  // namespace

Verdict play(const Plan& plan, Census& census) {
  Simulator simulator(plan.seed, plan.prints_trace);
  SimulatedDisk disk(simulator, census, plan.ignored_sync);
  World world{.simulator = simulator, .census = census, .disk = disk};
  choose_setting(world);
  Scenario(world).play();
  return {world.broken_promise, simulator.trace_hash()};
}

}  // namespace ramjet::simulation
