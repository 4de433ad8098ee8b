#pragma once

#include <cstddef>
#include <tuple>

#include "runtime/condition.h"
#include "runtime/task.h"
#include "runtime/units.h"

namespace ramjet::protocol {

/// What one connection's unfinished one-way requests weigh. Their sender, of commits for example,
/// waits for no answer and would see no refusal, so only not reading slows it down.
class OneWayBacklog {
 public:
  void add(std::size_t bytes) { bytes_ += bytes; }

  void remove(std::size_t bytes) {
    bytes_ -= bytes;
    if (bytes_ > full_bytes / 2) return;
    is_stuck_ = false;
    has_room_.notify_all();
  }

  bool is_full() const { return bytes_ > full_bytes && !is_stuck_; }

  /// Heartbeats share the stream, so it gives up after a second, until there has been room again.
  Task<void> wait_for_room() {
    std::ignore = co_await has_room_.wait_until(now() + 1s);
    is_stuck_ = bytes_ > full_bytes;
  }

 private:
  static constexpr std::size_t full_bytes = 8_MiB;

  std::size_t bytes_ = 0;
  bool is_stuck_ = false;
  Condition has_room_;
};

}  // namespace ramjet::protocol
