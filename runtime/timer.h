#pragma once

#include <functional>
#include <utility>

#include "runtime/clock.h"

namespace ramjet {

/// Calls a function once, no earlier than a deadline. While it is armed it belongs to the core that
/// armed it. Destroying it disarms it, but its own function must not destroy it.
class Timer {
 public:
  explicit Timer(std::function<void()> on_expiry) : on_expiry_(std::move(on_expiry)) {}
  Timer(const Timer&) = delete;
  Timer& operator=(const Timer&) = delete;
  ~Timer() { disarm(); }

  /// Replaces any earlier deadline.
  void arm_at(Instant deadline);
  void arm_in(Duration delay) { arm_at(now() + delay); }
  void disarm();
  bool armed() const { return armed_; }

 private:
  friend class Reactor;

  std::function<void()> on_expiry_;
  Instant deadline_;
  bool armed_ = false;
};

}  // namespace ramjet
