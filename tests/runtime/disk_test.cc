#include "runtime/disk.h"

#include <doctest/doctest.h>
#include <fcntl.h>

#include <array>
#include <memory>
#include <string>
#include <vector>

#include "runtime/descriptor.h"
#include "runtime/state_file.h"
#include "tests/support/machine.h"
#include "tests/support/text.h"

namespace ramjet {
namespace {

using test::contains;
using test::noise;
using Names = std::vector<std::string>;

Task<std::unique_ptr<File>> create(std::string path) {
  co_return (co_await host_disk().open(std::move(path), OpenMode::write)).value();
}

ASYNC_TEST_CASE("thousands of pieces are written in order, and read back from a cold cache") {
  constexpr std::size_t piece_bytes = 1000;
  constexpr std::size_t start = 77;
  const test::ScratchDirectory directory;
  const auto file = co_await create(directory / "file");
  const std::string written = noise(3000 * piece_bytes);
  std::string read(written.size(), '\0');
  std::vector<std::string_view> pieces = {""};
  std::vector<Extent> extents;
  for (std::size_t at = 0; at < written.size(); at += piece_bytes) {
    pieces.push_back(std::string_view(written).substr(at, piece_bytes));
    extents.push_back({start + at, std::span(read).subspan(at, piece_bytes)});
  }
  REQUIRE(co_await file->write_all(start, pieces));
  REQUIRE(co_await file->sync());
  CHECK((co_await file->size()).value() == start + written.size());

  const Descriptor other(open((directory / "file").c_str(), O_RDONLY));
  REQUIRE(posix_fadvise(other.number(), 0, 0, POSIX_FADV_DONTNEED) == 0);
  REQUIRE(co_await file->read_all(extents));
  CHECK((read == written));
}

ASYNC_TEST_CASE("a file is cut, and grows by zeros") {
  const test::ScratchDirectory directory;
  const auto file = co_await create(directory / "file");
  REQUIRE(co_await file->write(0, "abcdef"));
  REQUIRE(co_await file->resize(2));
  REQUIRE(co_await file->allocate(4));
  CHECK((co_await read_state_file(host_disk(), directory / "file")).value() ==
        std::string("ab\0\0", 4));
}

ASYNC_TEST_CASE("every failure of a file names it") {
  const test::ScratchDirectory directory;
  const std::string path = directory / "file";
  const auto missing = co_await host_disk().open(path, OpenMode::read);
  CHECK(is_missing(missing.error()));
  CHECK(contains(missing.error().message, path));

  REQUIRE(co_await replace_state_file(host_disk(), path, "abc"));
  const auto file = (co_await host_disk().open(path, OpenMode::read)).value();
  std::array<char, 4> too_many{};
  CHECK(contains((co_await file->read(0, too_many)).error().message, path));
  CHECK(contains((co_await file->write(0, "x")).error().message, path));
  CHECK(contains((co_await file->resize(0)).error().message, path));
  CHECK(contains((co_await make_durable_directories(host_disk(), path)).error().message, path));
}

ASYNC_TEST_CASE("directories are made with their parents, listed in order and removed whole") {
  const test::ScratchDirectory directory;
  Disk& disk = host_disk();
  for (const char* path : {"top/c/deep/", "top/a", "top/b", "top/a"}) {
    REQUIRE(co_await make_durable_directories(disk, directory / path));
  }
  REQUIRE(co_await disk.rename(directory / "top/b", directory / "top/d"));
  CHECK((co_await disk.list(directory / "top")).value() == Names{"a", "c", "d"});

  CHECK(co_await disk.remove(directory / "top"));
  CHECK(co_await disk.remove(directory / "top"));
  CHECK(is_missing((co_await disk.list(directory / "top")).error()));
}

ASYNC_TEST_CASE("a state file is replaced whole, whatever draft a crash has left") {
  const test::ScratchDirectory directory;
  const std::string path = directory / "state";
  CHECK((co_await read_state_file(host_disk(), path)).value() == std::nullopt);
  for (const char* contents : {"the first", "second", ""}) {
    REQUIRE(co_await (co_await create(path + ".tmp"))->write(0, "a long, abandoned draft"));
    REQUIRE(co_await replace_state_file(host_disk(), path, contents));
    CHECK((co_await read_state_file(host_disk(), path)).value() == contents);
    CHECK((co_await host_disk().list(directory.path())).value() == Names{"state"});
  }
}

ASYNC_TEST_CASE("a lock has one holder until that closes, and RocketMQ's kind of lock sees it") {
  const test::ScratchDirectory directory;
  const std::string path = directory / "lock";
  const auto holder = co_await create(path);
  const auto rival = co_await create(path);
  CHECK((co_await holder->try_lock()).value());
  {
    const Descriptor java(open(path.c_str(), O_RDWR));
    flock first_byte{.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = 0, .l_len = 1};
    CHECK(fcntl(java.number(), F_SETLK, &first_byte) != 0);
  }
  CHECK_FALSE((co_await rival->try_lock()).value());
  co_await holder->close();
  CHECK((co_await rival->try_lock()).value());
}

}  // namespace
}  // namespace ramjet
