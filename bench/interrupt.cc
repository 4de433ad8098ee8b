#include "bench/interrupt.h"

#include <atomic>
#include <csignal>

namespace ramjet::bench {
namespace {

std::atomic<bool> interrupted = false;

}  // namespace

void catch_interrupts() {
  for (const int number : {SIGINT, SIGTERM}) std::signal(number, [](int) { interrupted = true; });
}

bool is_interrupted() { return interrupted; }

}  // namespace ramjet::bench
