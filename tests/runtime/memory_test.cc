#include "runtime/memory.h"

#include <doctest/doctest.h>

#include <fstream>
#include <map>

#include "runtime/units.h"
#include "tests/support/machine.h"
#include "tests/support/text.h"

namespace ramjet {
namespace {

std::size_t limit_with(const std::map<std::string, std::string>& files) {
  const test::ScratchDirectory root;
  for (const auto& [name, text] : files) test::write_file(root / name, text + '\n');
  return read_memory_limit(root.path());
}

TEST_CASE("the memory limit is the tightest of the process's control group and those above it") {
  CHECK(limit_with({{"proc/self/cgroup", "0::/pod/broker"},
                    {"sys/fs/cgroup/pod/broker/memory.max", "max"},
                    {"sys/fs/cgroup/pod/memory.max", "536870912"},
                    {"sys/fs/cgroup/other/memory.max", "1048576"}}) == 512_MiB);
  CHECK(limit_with({{"proc/self/cgroup", "5:cpu,cpuacct:/other\n4:memory:/pod/broker\n0::/"},
                    {"sys/fs/cgroup/memory/pod/broker/memory.limit_in_bytes", "268435456"},
                    {"sys/fs/cgroup/memory/pod/memory.limit_in_bytes", "536870912"},
                    {"sys/fs/cgroup/memory/other/memory.limit_in_bytes", "1048576"}}) == 256_MiB);
}

TEST_CASE("a container that sees its own control group as the top one has that group's limit") {
  CHECK(limit_with({{"proc/self/cgroup", "4:memory:/docker/0123"},
                    {"sys/fs/cgroup/memory/memory.limit_in_bytes", "536870912"}}) == 512_MiB);
  CHECK(limit_with({{"proc/self/cgroup", "0::/"}, {"sys/fs/cgroup/memory.max", "536870912"}}) ==
        512_MiB);
}

TEST_CASE("with no limit, the machine's memory is the limit") {
  std::string label;
  std::size_t kibibytes = 0;
  std::ifstream("/proc/meminfo") >> label >> kibibytes;
  CHECK(limit_with({}) == kibibytes * 1_KiB);
  CHECK(limit_with({{"proc/self/cgroup", "4:memory:/"},
                    {"sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712"}}) ==
        kibibytes * 1_KiB);
}

}  // namespace
}  // namespace ramjet
