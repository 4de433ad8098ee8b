#include "runtime/memory.h"

#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "runtime/control_group.h"

namespace ramjet {

std::size_t memory_limit() {
  static const std::size_t limit = read_memory_limit("");
  return limit;
}

std::size_t read_memory_limit(const std::string& root) {
  auto limit = static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  for (const std::string& folder : control_group_folders("memory", root)) {
    // No limit reads as a huge number in version 1, and as "max" in version 2.
    for (const char* file : {"/memory.limit_in_bytes", "/memory.max", "/memory.high"}) {
      if (std::size_t bytes = 0; std::ifstream(folder + file) >> bytes) {
        limit = std::min(limit, bytes);
      }
    }
  }
  return limit;
}

std::size_t memory_share(std::size_t parts, std::size_t least, std::size_t most) {
  return std::clamp(memory_limit() / parts, least, most);
}

}  // namespace ramjet
