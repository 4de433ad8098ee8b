#include "runtime/assert.h"

#include <cstdio>
#include <cstdlib>

namespace ramjet {

void assertion_failed(const char* condition, const char* file, int line) {
  std::fprintf(stderr, "ramjet: bug at %s:%d: expected %s\n", file, line, condition);
  std::abort();
}

}  // namespace ramjet
