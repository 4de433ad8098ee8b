#include "runtime/descriptor.h"

#include <sys/resource.h>

#include <algorithm>
#include <limits>

namespace ramjet {
namespace {

rlimit descriptor_limits() {
  rlimit limits{};
  getrlimit(RLIMIT_NOFILE, &limits);
  return limits;
}

int descriptor_limit() {
  return static_cast<int>(
      std::min<rlim_t>(descriptor_limits().rlim_cur, std::numeric_limits<int>::max()));
}

}  // namespace

int descriptors_reserved_for_files() { return std::min(descriptor_limit() / 4, 4096); }

bool is_reserved_for_files(int descriptor) {
  return descriptor >= descriptor_limit() - descriptors_reserved_for_files();
}

void raise_descriptor_limit() {
  rlimit limits = descriptor_limits();
  limits.rlim_cur = limits.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limits);
}

}  // namespace ramjet
