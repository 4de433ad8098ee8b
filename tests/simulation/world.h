#pragma once

#include <optional>
#include <string>
#include <vector>

#include "store/layout.h"
#include "store/options.h"
#include "tests/simulation/model.h"
#include "tests/simulation/simulated_disk.h"

namespace ramjet::simulation {

/// What lasts through all the crashes of one seed.
struct World {
  Random& random() { return simulator.random(); }

  void count(const std::string& event) {
    simulator.trace("{}", event);
    ++census.events[event];
  }

  /// Keeps the first broken promise, and crashes the process so that the run ends soon.
  template <typename T>
  bool expect(const Result<T>& kept) {
    if (kept) return true;
    simulator.trace("VIOLATION: {}", kept.error().message);
    if (!broken_promise) broken_promise = kept.error().message;
    disk.crash();
    return false;
  }

  /// The same for a call that may fail, but only through a fault of the disk.
  template <typename T>
  bool succeeded(const Result<T>& result, std::string_view action) {
    if (result) return true;
    simulator.trace("cannot {}: {}", action, result.error().message);
    if (disk.has_failed()) return false;
    return expect<void>(violation("cannot {}: {}", action, result.error().message));
  }

  /// The same for one that a full disk may stop too.
  template <typename T>
  bool found_space(const Result<T>& result, std::string_view action) {
    return (result || !is_out_of_space(result.error())) && succeeded(result, action);
  }

  /// A full disk stops a read only if a queue has to be mended first.
  template <typename T>
  bool could_read(const Result<T>& result, const Queue& queue) {
    const std::string action = "read " + queue.name();
    return damages_queues ? found_space(result, action) : succeeded(result, action);
  }

  Simulator& simulator;
  Census& census;
  SimulatedDisk& disk;
  Model model;
  store::Options options;

  store::Layout layout() const {
    return {options.dir, options.segment_size, options.queue_file_size};
  }

  // What this seed does, besides sending and crashing.
  bool expires = false;
  bool hands_back = false;
  bool loses_checkpoints = false;
  bool damages_queues = false;

  /// Where producers send.
  std::vector<Queue> queues;
  /// If all records have one size, a stale one fits exactly where a new one has ended.
  std::optional<std::size_t> record_bytes;
  std::optional<std::string> broken_promise;
};

}  // namespace ramjet::simulation
