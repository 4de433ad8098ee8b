#include "tests/election/timeline.h"

#include <fmt/core.h>

#include <algorithm>

namespace ramjet::election {
namespace {

/// A total order, so that a seed does not depend on the library's heap.
constexpr auto is_later = [](const auto& one, const auto& other) {
  return one.at != other.at ? one.at > other.at : one.slot > other.slot;
};

}  // namespace

void Timeline::after(Duration delay, Action action) {
  if (free_slots_.empty()) {
    free_slots_.push_back(slots_.size());
    slots_.emplace_back();
  }
  slots_[free_slots_.back()] = std::move(action);
  due_.push_back({now_ + delay, free_slots_.back()});
  free_slots_.pop_back();
  std::push_heap(due_.begin(), due_.end(), is_later);
}

bool Timeline::step(Instant deadline) {
  if (due_.empty() || due_.front().at > deadline) {
    now_ = deadline;
    return false;
  }
  std::pop_heap(due_.begin(), due_.end(), is_later);
  const Due next = due_.back();
  due_.pop_back();
  now_ = next.at;
  fingerprint_ = fingerprint_ * 31 + static_cast<std::uint64_t>(now_.time_since_epoch().count());
  const Action action = std::move(slots_[next.slot]);
  free_slots_.push_back(next.slot);
  action();
  return true;
}

void Timeline::trace(int machine, std::string_view event) const {
  if (!prints_trace_) return;
  const std::chrono::duration<double> time = now_ - Instant(1h);
  fmt::print("{:8.4f} {} {}\n", time.count(), machine < 0 ? '-' : static_cast<char>('A' + machine),
             event);
}

}  // namespace ramjet::election
