#include <doctest/doctest.h>

#include <set>

#include "runtime/gate.h"
#include "runtime/state_file.h"
#include "tests/simulation/simulated_disk.h"

// The store's verdicts are worth only as much as the disk is cruel.

namespace ramjet::simulation {
namespace {

using Outcomes = std::set<std::string>;

/// What a story comes to, over many seeds.
template <typename Story>
Outcomes outcomes_of(Story story) {
  Outcomes outcomes;
  Census census;
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    Simulator simulator(seed, false);
    SimulatedDisk disk(simulator, census);
    std::string outcome;
    simulator.run(1, story(disk, outcome));
    outcomes.insert(outcome);
  }
  return outcomes;
}

Task<std::unique_ptr<File>> create(Disk& disk, std::string path) {
  auto file = co_await disk.open(std::move(path), OpenMode::write);
  REQUIRE(file.has_value());
  co_return std::move(*file);
}

/// Fills a sector with each letter.
Task<Result<void>> write(File& file, std::string_view letters) {
  std::string bytes;
  for (const char letter : letters) bytes.append(sector_bytes, letter);
  co_return co_await file.write(0, bytes);
}

/// A letter for each sector, and "0" for zeros.
Task<std::string> read(Disk& disk, std::string path) {
  const std::string bytes = (co_await read_state_file(disk, std::move(path))).value().value();
  std::string letters;
  for (std::size_t at = 0; at < bytes.size(); at += sector_bytes) {
    letters += bytes[at] != 0 ? bytes[at] : '0';
  }
  co_return letters;
}

Task<std::unique_ptr<File>> create_synced(Disk& disk, std::string_view letters) {
  auto file = co_await create(disk, "file");
  CHECK(co_await write(*file, letters));
  CHECK(co_await file->sync());
  CHECK(co_await disk.sync_directory("."));
  co_return file;
}

TEST_CASE("a power cut keeps or loses each unsynced sector, and the size, on its own") {
  const Outcomes outcomes = outcomes_of([](SimulatedDisk& disk, std::string& left) -> Task<void> {
    CHECK(co_await write(*co_await create_synced(disk, "a"), "bb"));
    disk.cut_power();
    left = co_await read(disk, "file");
  });
  CHECK((outcomes == Outcomes{"a", "b", "a0", "b0", "ab", "bb"}));
}

TEST_CASE("a kill loses nothing that was written, and lets no later call through") {
  const Outcomes outcomes = outcomes_of([](SimulatedDisk& disk, std::string& left) -> Task<void> {
    const auto file = co_await create(disk, "file");
    CHECK(co_await write(*file, "aa"));
    disk.crash();
    CHECK(!co_await write(*file, "bb"));
    disk.start_process({});
    left = co_await read(disk, "file");
  });
  CHECK((outcomes == Outcomes{"aa"}));
}

TEST_CASE("a power cut keeps or loses each unsynced entry on its own, but a rename is atomic") {
  const Outcomes outcomes = outcomes_of([](SimulatedDisk& disk, std::string& left) -> Task<void> {
    co_await create_synced(disk, "a");
    CHECK(co_await disk.rename("file", "moved"));
    CHECK(co_await (co_await create(disk, "new"))->sync());
    disk.cut_power();
    const auto names = co_await disk.list(".");
    for (const std::string& name : *names) left += name + " ";
  });
  CHECK((outcomes == Outcomes{"file ", "moved ", "file new ", "moved new "}));
}

TEST_CASE("after a failed sync the cache shows what a second sync does not save") {
  const Outcomes outcomes = outcomes_of([](SimulatedDisk& disk, std::string& left) -> Task<void> {
    const auto file = co_await create_synced(disk, "a");
    CHECK(co_await write(*file, "b"));
    disk.start_process({.io_error = 1});
    CHECK(!co_await file->sync());
    disk.start_process({});
    CHECK(co_await file->sync());
    left = co_await read(disk, "file");
    CHECK(co_await file->drop_cache_from(0));
    left += co_await read(disk, "file");
  });
  CHECK((outcomes == Outcomes{"ba", "bb"}));
}

TEST_CASE("a full disk takes writes only to reserved space, until a removed file is closed") {
  const Outcomes outcomes = outcomes_of([](SimulatedDisk& disk, std::string& left) -> Task<void> {
    auto reserved = co_await create(disk, "reserved");
    const auto sparse = co_await create(disk, "sparse");
    CHECK(co_await reserved->allocate(2 * sector_bytes));
    CHECK(co_await sparse->resize(3 * sector_bytes));
    disk.fill(0);
    CHECK(co_await write(*reserved, "aa"));
    CHECK(co_await disk.remove("reserved"));
    CHECK(is_out_of_space((co_await write(*sparse, "b")).error()));
    reserved.reset();
    CHECK(is_out_of_space((co_await write(*sparse, "ccc")).error()));
    left = co_await read(disk, "sparse");
  });
  CHECK((outcomes == Outcomes{"cc0"}));
}

Task<void> note_end(Disk& disk, char name, std::string* order) {
  co_await create(disk, {name});
  *order += name;
}

TEST_CASE("calls end in any order") {
  const Outcomes outcomes = outcomes_of([](SimulatedDisk& disk, std::string& order) -> Task<void> {
    Gate calls;
    for (const char name : {'a', 'b', 'c'}) calls.spawn(note_end(disk, name, &order));
    co_await calls.drain();
  });
  CHECK(outcomes.size() == 6);
}

}  // namespace
}  // namespace ramjet::simulation
