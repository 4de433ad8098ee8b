#include "tests/support/eventually.h"

#include <algorithm>
#include <thread>

namespace ramjet::test {

bool eventually(const std::function<bool()>& condition) {
  const Instant deadline = now() + patience;
  for (Duration pause = 500us; !condition(); pause = std::min<Duration>(2 * pause, 10ms)) {
    if (now() > deadline) return false;
    std::this_thread::sleep_for(pause);
  }
  return true;
}

}  // namespace ramjet::test
