#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "runtime/disk.h"
#include "tests/simulation/file_system.h"
#include "tests/simulation/simulator.h"

namespace ramjet::simulation {

/// What the runs of any number of seeds have met with.
struct Census {
  /// A kind of step is a call and a kind of file: "rename data/commitlog/next.tmp".
  struct Step {
    std::uint64_t taken = 0;
    std::uint64_t crashes = 0;
    std::uint64_t errors = 0;
    std::uint64_t first_seed = 0;
  };

  std::map<std::string, Step> steps;
  /// A kind of sync is its caller and a kind of file: "CommitLog::sync data/commitlog/#".
  std::set<std::string> syncs;
  /// How often each thing of note has happened.
  std::map<std::string, std::uint64_t> events;
};

/// The odds against a fault at the first step of each kind; 0 for none. They lengthen each time
/// that a kind comes up, so that frequent steps do not crowd out the rare ones.
struct Hazards {
  std::uint64_t crash = 0;
  std::uint64_t io_error = 0;
  /// Leaves what the next process will see, and may take for durable.
  std::uint64_t crash_before_sync = 0;
};

/// Faults that do not come from the seed. Either may be empty.
struct Sabotage {
  /// A kind of sync, for which the disk reports success and does nothing.
  std::string ignored_sync;
  /// A kind of step, at the first of which the process crashes.
  std::string fatal_step;
};

/// A Disk in memory that keeps its contract and no more. Calls take seeded times, and so end in any
/// order. Once the process has crashed they all fail, so that its coroutines can run to their ends.
class SimulatedDisk final : public Disk {
 public:
  /// No call takes longer, stalls of its core apart.
  static constexpr Duration longest_call = 200ms;

  SimulatedDisk(Simulator& simulator, Census& census, Sabotage sabotage = {})
      : simulator_(simulator), census_(census), sabotage_(std::move(sabotage)) {}

  /// For a new process. The cache is as the last one left it.
  void start_process(Hazards hazards);
  void set_hazards(Hazards hazards) { hazards_ = hazards; }
  void crash();
  /// Between processes.
  void cut_power();

  /// Someone else takes all the space but that much, or gives it all back.
  void fill(std::uint64_t free_bytes);
  void make_room() { capacity_sectors_.reset(); }
  bool is_filled() const { return capacity_sectors_.has_value(); }

  // About the present process.
  bool has_crashed() const { return has_crashed_; }
  bool has_given_error() const { return has_given_error_; }
  bool has_failed() const { return has_crashed_ || has_given_error_; }
  bool has_failed_a_sync() const { return has_failed_a_sync_; }

  FileSystem& files() { return files_; }

  Task<Result<std::unique_ptr<File>>> open(std::string path, OpenMode mode) override;
  Task<Result<void>> make_directories(std::string path) override;
  Task<Result<std::vector<std::string>>> list(std::string directory) override;
  Task<Result<void>> rename(std::string from, std::string to) override;
  Task<Result<void>> remove(std::string path) override;
  [[clang::coro_wrapper]] Task<Result<void>> sync_directory(std::string path) override;
  Task<Result<Space>> space(std::string path) override;

 private:
  class OpenFile;

  enum class Fault { none, error, crash_before, crash_during, crash_after };

  /// How much of a call takes effect.
  enum class Fate { whole, cut_short };

  /// Makes one call: `effect(Fate)` yields 0 or an errno.
  template <typename Effect>
  Task<Result<void>> call(std::string_view verb, const std::string& path, Effect effect);

  Fault choose_fault(std::string_view verb, const std::string& path);
  Duration latency();
  bool ignores_sync(void* caller, const std::string& path);
  Task<Result<void>> sync_entries(std::string path, bool is_ignored);
  void remove_tree(Node& node, Fate fate);
  std::uint64_t free_sectors() const;
  Luck luck();

  Simulator& simulator_;
  Census& census_;
  Sabotage sabotage_;
  FileSystem files_;
  std::optional<std::uint64_t> capacity_sectors_;

  Hazards hazards_;
  std::map<const Census::Step*, std::uint64_t> times_taken_;
  bool has_crashed_ = false;
  bool has_given_error_ = false;
  bool has_failed_a_sync_ = false;
};

}  // namespace ramjet::simulation
