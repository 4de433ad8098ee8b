#include "tests/simulation/scenario.h"

#include "store/checkpoint.h"
#include "store/rebuild.h"
#include "tests/simulation/audit.h"
#include "tests/simulation/damage.h"
#include "tests/simulation/rocketmq.h"
#include "tests/simulation/state_files.h"
#include "tests/simulation/workload.h"

namespace ramjet::simulation {
namespace {

constexpr int processes_per_seed = 8;

/// Each seed leaves some things out, so that what it does do happens often.
void choose_setting(World& world) {
  Random& random = world.random();
  world.options = {.dir = "data",
                   .segment_size = random.one_of({4_KiB, 4_KiB, 8_KiB, 32_KiB}),
                   .queue_file_size = random.one_of({60U, 200U, 1200U}),
                   .delay_levels = {level_delay_ms * 1ms}};
  if (random.one_in(3)) world.record_bytes = random.one_of({256, 512});

  world.expires = random.one_in(2);
  world.hands_back = random.one_in(2);
  world.loses_checkpoints = random.one_in(3);
  // Once a queue's records have expired, only the checkpoint and its files know where it ends.
  world.damages_queues = random.one_in(3) && !(world.expires && world.loses_checkpoints);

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
    return {.crash = random_.one_of({0U, 0U, 0U, 20U, 60U, 200U}),
            .io_error = random_.one_of({0U, 0U, 0U, 50U}),
            .crash_before_sync = random_.one_of({0U, 0U, 0U, 6U})};
  }

  void run_process() {
    world_.options.flush = random_.one_of({store::Flush::async, store::Flush::sync});
    const bool is_direct = random_.one_in(3);
    world_.options.writes = is_direct ? store::Writes::direct : store::Writes::cached;
    if (is_last_ || random_.one_in(2)) disk_.make_room();
    const unsigned cores = random_.between(1U, 3);
    world_.simulator.trace("START on {} cores, with {} flush{}", cores,
                           world_.options.flush == store::Flush::sync ? "sync" : "async",
                           is_direct ? " and direct writes" : "");
    if (!may_rebuild_ && !world_.expect(check_no_rebuild_is_due())) return;
    disk_.start_process(choose_hazards());
    world_.simulator.run(cores, live());

    if (disk_.has_failed_a_sync()) world_.model.forgive_unsynced();
    may_mend_ |= disk_.has_given_error();
    const bool stopped_cleanly = !disk_.has_failed() && has_opened_ && !has(layout_.abort_file());
    const bool loses_power = random_.percent(55);
    if (loses_power) cut_power();
    if (stopped_cleanly && has(layout_.abort_file())) {
      world_.expect<void>(violation("a clean stop has come undone"));
    }
    if (!loses_power && disk_.has_crashed()) world_.count("kills");

    if (const auto ending = std::exchange(hand_back_, std::nullopt)) {
      play_rocketmq(world_, *ending);
      if (random_.one_in(4)) cut_power();
    } else if (loses_power && !(may_rebuild_ && world_.expires)) {  // See choose_setting().
      may_rebuild_ |= do_damage(world_);
      if (!check_no_rebuild_is_due()) leave_schedule();
    }
  }

  /// The scheduler's state refers to decisions, which a rebuild numbers anew. So no start may find
  /// it afterwards.
  void leave_schedule() {
    schedule_is_stale_ = true;
    FileSystem& files = disk_.files();
    Node::Place place = files.place_of(layout_.schedule_file());
    const Node* directory = place.directory;
    if (directory == nullptr || has(layout_.schedule_file())) return;
    files.create(std::move(place), false);
    files.sync(*directory, files.moment());
  }

  bool has(const std::string& path) { return disk_.files().find(path) != nullptr; }

  /// The store heals itself by reading its whole log, which would hide a missing sync.
  Result<void> check_no_rebuild_is_due() {
    const std::string checkpoint = disk_.files().read(layout_.checkpoint_file()).value_or("");
    if (store::decode_checkpoint(checkpoint) && !has(layout_.rebuild_file()) &&
        !has(layout_.rocketmq_checkpoint_file())) {
      return {};
    }
    return violation("a crash has cost a rebuild of all queues");
  }

  /// Such a record is harmless only until the log happens to end right in front of it.
  Result<void> check_nothing_has_come_back() {
    for (const auto& [offset, bytes] : world_.model.cut_records()) {
      const std::string segment = disk_.files().read(layout_.segment_file(offset)).value_or("");
      if (segment.find(bytes) == std::string::npos) continue;
      return violation("the record that recovery cut at {} is on the disk again", offset);
    }
    return {};
  }

  Task<void> check_nothing_was_mended(store::Store& store) {
    if ((co_await store.statistics()).queues_mended == 0) co_return;
    world_.count("mended queues");
    if (may_mend_ || disk_.has_failed()) co_return;
    world_.expect<void>(violation("a crash has damaged a queue's files"));
  }

  void cut_power() {
    world_.count("power cuts");
    disk_.cut_power();
    world_.expect(check_nothing_has_come_back());
    world_.model.forgive_unsynced();
  }

  Task<void> live() {
    has_opened_ = false;
    if (uses_state_files_) {
      co_await state_files_.load();
      for (int saves = random_.between(0, 3); saves > 0; --saves) co_await state_files_.save_one();
      if (disk_.has_crashed()) co_return;
    }

    if (world_.loses_checkpoints && !may_rebuild_ && random_.one_in(8)) {
      may_rebuild_ = true;
      world_.found_space(co_await store::ask_for_rebuild(disk_, layout_), "ask to rebuild");
    }

    const auto opened = co_await store::Store::open(disk_, world_.options, [this] {
      world_.succeeded<void>(violation("it has given up"), "go on with the store");
    });
    if (disk_.has_failed_a_sync()) world_.model.forgive_unsynced();
    if (!opened && disk_.has_crashed()) world_.count("crashes during recovery");
    if (!opened && may_rebuild_ && is_out_of_space(opened.error())) co_return;
    if (!world_.succeeded(opened, "open the store")) co_return;
    if (disk_.is_filled()) world_.count("starts on a full disk");
    has_opened_ = true;
    may_rebuild_ = false;
    store::Store& store = **opened;
    if (std::exchange(schedule_is_stale_, false) && has(layout_.schedule_file())) {
      world_.expect<void>(violation("the scheduler's state has outlasted a rebuild"));
    }

    world_.simulator.trace("OPEN, with the log from {} to {}", store.log_start(),
                           store.confirmed_end());
    world_.expect(world_.model.recover_to(store.log_start(), store.confirmed_end(),
                                          store.layout().segment_size()));
    disk_.set_hazards(choose_hazards());
    if (is_last_ || random_.one_in(2)) co_await audit(world_, store);
    co_await check_nothing_was_mended(store);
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
    if (random_.percent(world_.hands_back ? 30 : 60)) disk_.crash();
  }

  Task<void> stop(store::Store& store) {
    if (world_.hands_back && !disk_.has_crashed() && random_.one_in(2)) {
      world_.simulator.trace("HAND BACK");
      may_rebuild_ = true;
      hand_back_ = {.log_start = world_.model.latest_start(), .log_end = store.confirmed_end()};
      hand_back_->has_succeeded =
          world_.found_space(co_await store.close_for_rocketmq(), "hand the store back");
      may_mend_ |= !hand_back_->has_succeeded;
      if (!hand_back_->has_succeeded) co_return;
    } else {
      world_.simulator.trace("STOP");
      if (!world_.succeeded(co_await store.close(), "close the store")) co_return;
      world_.count("clean stops");
    }
    world_.model.promise_durable(world_.model.promised_end());
  }

  World& world_;
  SimulatedDisk& disk_;
  Random& random_;
  StateFiles state_files_{world_};
  const bool uses_state_files_ = random_.one_in(4);
  const store::Layout layout_ = world_.layout();
  bool is_last_ = false;
  bool has_opened_ = false;
  bool schedule_is_stale_ = false;
  /// Queues are mended after damage, an error of the disk, or a hand-back that was cut short.
  bool may_mend_ = world_.damages_queues;
  /// Only a start that builds the queues anew may need space.
  bool may_rebuild_ = true;
  std::optional<HandBack> hand_back_;
};

}  // namespace

Verdict play(const Plan& plan, Census& census) {
  Simulator simulator(plan.seed, plan.prints_trace);
  SimulatedDisk disk(simulator, census, plan.sabotage);
  World world{.simulator = simulator, .census = census, .disk = disk};
  choose_setting(world);
  Scenario(world).play();
  return {world.broken_promise, simulator.trace_hash()};
}

}  // namespace ramjet::simulation
