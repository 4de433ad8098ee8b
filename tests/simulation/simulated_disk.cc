#include "tests/simulation/simulated_disk.h"

#include <cstring>

#include "runtime/assert.h"
#include "runtime/condition.h"
#include "runtime/core.h"
#include "runtime/units.h"
#include "tests/simulation/steps.h"

namespace ramjet::simulation {
namespace {

constexpr std::uint64_t ample_sectors = 1_GiB / sector_bytes;

}  // namespace

template <typename Effect>
Task<Result<void>> SimulatedDisk::call(std::string_view verb, const std::string& path,
                                       Effect effect) {
  co_await sleep_for(latency());
  int error_number = EIO;
  if (!has_crashed_) {
    const Fault fault = choose_fault(verb, path);
    if (fault == Fault::none || fault == Fault::crash_after) error_number = effect(Fate::whole);
    if (fault == Fault::error || fault == Fault::crash_during) effect(Fate::cut_short);
    simulator_.trace("core {}: {} {}: {}", this_core(), verb, path,
                     error_number == 0 ? "done" : std::strerror(error_number));
    if (error_number == ENOSPC) ++census_.events["calls that found the disk full"];
    if (fault == Fault::error) {
      has_given_error_ = true;
      has_failed_a_sync_ |= verb == "sync";
    } else if (fault != Fault::none) {
      crash();
    }
  }
  if (simulator_.random().one_in(4)) co_await sleep_for(latency());
  if (has_crashed_) error_number = EIO;
  if (error_number == 0) co_return {};
  co_return fail_with_errno(error_number, fmt::format("cannot {} {}", verb, path));
}

class SimulatedDisk::OpenFile final : public File {
 public:
  OpenFile(SimulatedDisk& disk, Node& node, std::string path, OpenMode mode)
      : disk_(disk), node_(&node), contents_(node.contents), path_(std::move(path)), mode_(mode) {
    ++node.times_open;
  }
  ~OpenFile() override { release(); }

  Task<Result<void>> read_all(std::span<const Extent> extents) override {
    co_return co_await disk_.call("read", path_, [&](Fate) {
      for (const auto& [offset, into] : extents) {
        if (!into.empty() && offset + into.size() > contents_.size()) return EIO;
        contents_.read(offset, into);
      }
      return 0;
    });
  }

  Task<Result<void>> write_all(std::uint64_t offset,
                               std::span<const std::string_view> pieces) override {
    if (mode_ == OpenMode::write_direct) {
      ++disk_.census_.events["direct writes"];
      std::uint64_t all_bits = offset;
      for (const std::string_view piece : pieces) {
        all_bits |= piece.size() | reinterpret_cast<std::uintptr_t>(piece.data());
      }
      RAMJET_ASSERT(all_bits % direct_block_bytes == 0);
    }
    co_return co_await change("write", [&](Fate fate) {
      std::string bytes;
      for (const std::string_view piece : pieces) bytes += piece;
      const std::uint64_t first = offset / sector_bytes;
      const std::uint64_t end = sectors_for(offset + bytes.size());
      const std::uint64_t reach = with_space(
          first, fate == Fate::whole ? end : disk_.simulator_.random().between(first, end));
      if (reach < end) bytes.resize(std::max(reach * sector_bytes, offset) - offset);
      contents_.write(offset, bytes);
      disk_.simulator_.trace("    {} bytes at {}, hash {:x}", bytes.size(), offset,
                             std::hash<std::string>()(bytes));
      return reach < end ? ENOSPC : 0;
    });
  }

  [[clang::coro_wrapper]] Task<Result<void>> sync() override {
    return sync_contents(disk_.ignores_sync(__builtin_return_address(0), path_));
  }

  Task<Result<void>> drop_cache_from(std::uint64_t offset) override {
    co_return co_await disk_.call("uncache", path_, [&](Fate fate) {
      if (fate == Fate::whole) contents_.drop_cache_from(offset);
      return 0;
    });
  }

  Task<Result<std::uint64_t>> size() override {
    const auto done = co_await disk_.call("measure", path_, [](Fate) { return 0; });
    if (!done) co_return pass_on(done);
    co_return contents_.size();
  }

  Task<Result<void>> resize(std::uint64_t size) override {
    co_return co_await change("resize", [&](Fate fate) {
      if (fate == Fate::whole) contents_.resize(size);
      return 0;
    });
  }

  /// Like ext4, it keeps what it got before the space ran out.
  Task<Result<void>> allocate(std::uint64_t size) override {
    co_return co_await change("allocate", [&](Fate fate) {
      const std::uint64_t end = sectors_for(size);
      const std::uint64_t reach = with_space(0, fate == Fate::whole ? end : end / 2);
      contents_.allocate(std::min(size, reach * sector_bytes));
      return reach < end ? ENOSPC : 0;
    });
  }

  Task<Result<bool>> try_lock() override {
    const auto done = co_await disk_.call("lock", path_, [](Fate) { return 0; });
    if (!done) co_return pass_on(done);
    if (!std::exchange(node_->is_locked, true)) holds_lock_ = true;
    co_return holds_lock_;
  }

  Task<void> close() override {
    co_await sleep_for(disk_.latency());
    release();
  }

 private:
  template <typename Effect>
  Task<Result<void>> change(std::string_view verb, Effect effect) {
    RAMJET_ASSERT(mode_ != OpenMode::read);
    co_return co_await disk_.call(verb, path_, effect);
  }

  Task<Result<void>> sync_contents(bool is_ignored) {
    const Contents::Moment begun = contents_.moment();
    const auto done = co_await disk_.call("sync", path_, [&](Fate fate) {
      if (fate == Fate::whole && !is_ignored) contents_.sync(begun);
      return 0;
    });
    if (!done && !disk_.has_crashed_) contents_.fail_sync(disk_.luck());
    co_return done;
  }

  /// How far the disk has space for the sectors from `first` to `end`.
  std::uint64_t with_space(std::uint64_t first, std::uint64_t end) const {
    if (!disk_.is_filled()) return end;
    for (std::uint64_t free = disk_.free_sectors(); first < end; ++first) {
      if (!contents_.has_space_for(first) && free-- == 0) break;
    }
    return first;
  }

  void release() {
    if (node_ == nullptr) return;
    if (holds_lock_) node_->is_locked = false;
    --std::exchange(node_, nullptr)->times_open;
  }

  SimulatedDisk& disk_;
  Node* node_;
  Contents& contents_;
  const std::string path_;
  const OpenMode mode_;
  bool holds_lock_ = false;
};

void SimulatedDisk::start_process(Hazards hazards) {
  hazards_ = hazards;
  times_taken_.clear();
  has_crashed_ = has_given_error_ = has_failed_a_sync_ = false;
}

void SimulatedDisk::crash() {
  if (!std::exchange(has_crashed_, true)) simulator_.trace("CRASH");
}

void SimulatedDisk::cut_power() {
  const Luck of_entries = luck();
  const Luck of_contents = luck();
  simulator_.trace("POWER CUT: of what is unsynced, {}% of entries and {}% of sectors stay",
                   of_entries.percent_kept, of_contents.percent_kept);
  files_.cut_power(of_entries, of_contents);
}

void SimulatedDisk::fill(std::uint64_t free_bytes) {
  simulator_.trace("the disk fills, but for {} bytes", free_bytes);
  capacity_sectors_ = files_.used_sectors() + free_bytes / sector_bytes;
}

Task<Result<std::unique_ptr<File>>> SimulatedDisk::open(std::string path, OpenMode mode) {
  std::unique_ptr<File> file;
  const auto done = co_await call(mode == OpenMode::read ? "open" : "create", path, [&](Fate) {
    Node* node = files_.find(path);
    if (node == nullptr) {
      Node::Place place = files_.place_of(path);
      if (mode == OpenMode::read || place.directory == nullptr) return ENOENT;
      node = &files_.create(std::move(place), false);
    }
    if (node->is_directory) return EISDIR;
    file = std::make_unique<OpenFile>(*this, *node, path, mode);
    return 0;
  });
  if (!done) co_return pass_on(done);
  co_return std::move(file);
}

Task<Result<void>> SimulatedDisk::make_directories(std::string path) {
  co_return co_await call("mkdir", path, [&](Fate fate) {
    for (std::size_t end = 0; end != std::string::npos;) {
      end = path.find('/', end + 1);
      const std::string_view part = std::string_view(path).substr(0, end);
      if (files_.find(part) != nullptr) continue;
      if (is_filled() && free_sectors() == 0) return ENOSPC;
      files_.create(files_.place_of(part), true);
      if (fate == Fate::cut_short) break;
    }
    return 0;
  });
}

Task<Result<std::vector<std::string>>> SimulatedDisk::list(std::string directory) {
  std::vector<std::string> names;
  const auto done = co_await call("list", directory, [&](Fate) {
    const Node* node = files_.find(directory);
    if (node == nullptr) return ENOENT;
    for (const auto& [name, entry] : node->cached.entries) names.push_back(name);
    return node->is_directory ? 0 : ENOTDIR;
  });
  if (!done) co_return pass_on(done);
  co_return std::move(names);
}

Task<Result<void>> SimulatedDisk::rename(std::string from, std::string to) {
  co_return co_await call("rename", from, [&](Fate fate) {
    Node* node = files_.find(from);
    Node::Place place = files_.place_of(to);
    if (node == nullptr || place.directory == nullptr) return ENOENT;
    if (fate == Fate::whole) files_.move(*node, std::move(place));
    return 0;
  });
}

Task<Result<void>> SimulatedDisk::remove(std::string path) {
  co_return co_await call("remove", path, [&](Fate fate) {
    if (Node* node = files_.find(path)) remove_tree(*node, fate);
    return 0;
  });
}

Task<Result<void>> SimulatedDisk::sync_directory(std::string path) {
  const bool is_ignored = ignores_sync(__builtin_return_address(0), path);
  return sync_entries(std::move(path), is_ignored);
}

Task<Result<Space>> SimulatedDisk::space(std::string path) {
  const auto done = co_await call("measure", path, [](Fate) { return 0; });
  if (!done) co_return pass_on(done);
  const std::uint64_t free = free_sectors();
  co_return Space{(ample_sectors - free) * sector_bytes, free * sector_bytes};
}

SimulatedDisk::Fault SimulatedDisk::choose_fault(std::string_view verb, const std::string& path) {
  Random& random = simulator_.random();
  const std::string kind = fmt::format("{} {}", verb, kind_of_file(path));
  Census::Step& step = census_.steps[kind];
  if (step.taken++ == 0) step.first_seed = simulator_.seed();
  const std::uint64_t times = ++times_taken_[&step];

  if (verb.starts_with("sync") && random.one_in(hazards_.crash_before_sync * times)) {
    ++step.crashes;
    return Fault::crash_before;
  }
  const bool is_fatal = kind == sabotage_.fatal_step;
  if (is_fatal || random.one_in(hazards_.crash * times)) {
    if (is_fatal) sabotage_.fatal_step.clear();
    ++step.crashes;
    return random.one_of({Fault::crash_before, Fault::crash_during, Fault::crash_after});
  }
  if (!random.one_in(hazards_.io_error * times)) return Fault::none;
  ++step.errors;
  return Fault::error;
}

Duration SimulatedDisk::latency() {
  Random& random = simulator_.random();
  return random.up_to(random.one_in(30) ? longest_call / 2 : random.one_in(5) ? 5ms : 100us);
}

bool SimulatedDisk::ignores_sync(void* caller, const std::string& path) {
  const auto kind = census_.syncs.insert(function_at(caller) + " " + kind_of_file(path)).first;
  return *kind == sabotage_.ignored_sync;
}

Task<Result<void>> SimulatedDisk::sync_entries(std::string path, bool is_ignored) {
  const FileSystem::Moment begun = files_.moment();
  co_return co_await call("sync_directory", path, [&](Fate fate) {
    const Node* directory = files_.find(path);
    if (directory == nullptr) return ENOENT;
    if (fate == Fate::whole && !is_ignored) files_.sync(*directory, begun);
    return 0;
  });
}

void SimulatedDisk::remove_tree(Node& node, Fate fate) {
  for (const auto& [name, child] : Node::Entries(node.cached.entries)) {
    if (fate == Fate::whole || simulator_.random().one_in(2)) remove_tree(*child, Fate::whole);
  }
  if (fate == Fate::whole) files_.remove(node);
}

std::uint64_t SimulatedDisk::free_sectors() const {
  const std::uint64_t capacity = capacity_sectors_.value_or(ample_sectors);
  return capacity - std::min(capacity, files_.used_sectors());
}

Luck SimulatedDisk::luck() {
  return {simulator_.random(), simulator_.random().one_of({0U, 0U, 50U, 50U, 80U, 100U})};
}

}  // namespace ramjet::simulation
