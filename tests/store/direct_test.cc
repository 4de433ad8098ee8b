#include <fcntl.h>
#include <sys/mman.h>

#include <algorithm>

#include "runtime/descriptor.h"
#include "tests/store/fixture.h"

namespace ramjet::test {
namespace {

using store::Writes;

std::size_t cached_pages_of(const std::string& path, std::size_t bytes) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  void* mapped = mmap(nullptr, bytes, PROT_READ, MAP_SHARED, file.number(), 0);
  std::vector<unsigned char> pages(bytes / getpagesize());
  REQUIRE(mincore(mapped, bytes, pages.data()) == 0);
  munmap(mapped, bytes);
  return std::ranges::count_if(pages, [](unsigned char page) { return (page & 1U) != 0; });
}

ASYNC_TEST_CASE("only cached writes fill the page cache") {
  for (const Writes writes : {Writes::cached, Writes::direct}) {
    StoreFixture log;
    log.options.writes = writes;
    co_await log.open();
    co_await log.append({std::string(300_KiB, 'x')});
    CHECK((cached_pages_of(log.directory / first_segment, 1_MiB) > 0) ==
          (writes == Writes::cached));
    co_await log.close();
  }
}

ASYNC_TEST_CASE("direct and cached writes may take turns, and leave only zeros after the log") {
  StoreFixture log;
  Bodies bodies;
  for (std::size_t round = 0; round < 12; ++round) {
    log.options.writes = round % 3 == 1 ? Writes::cached : Writes::direct;
    co_await log.open();
    for (const std::size_t size : {1 + round, 4_KiB - round, 170_KiB + round, 1 + round}) {
      co_await log.append({bodies.emplace_back(size, 'a' + round)});
      // Which also brings the last block into the page cache, for the next write to displace.
      const store::LogOffset end = log.store->confirmed_end();
      const std::string segment =
          log.contents_of("commitlog/" + store::file_name_at(end - end % 1_MiB));
      CHECK(segment.find_last_not_of('\0') + 1 == end % 1_MiB);
    }
    CHECK(co_await log.read_all() == bodies);
    co_await (round % 2 == 0 ? log.crash() : log.close());
  }
}

}  // namespace
}  // namespace ramjet::test
