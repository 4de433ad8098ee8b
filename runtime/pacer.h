#pragma once

#include <cstddef>
#include <utility>

namespace ramjet {

/// Tells a long loop when to let the core's other work go on:
/// `if (pacer.is_due()) co_await next_turn();`
class Pacer {
 public:
  /// A step is about a look-up in a table.
  bool is_due(std::size_t steps = 1) {
    steps_ += steps;
    return steps_ >= steps_per_turn && std::exchange(steps_, 0) > 0;
  }

 private:
  static constexpr std::size_t steps_per_turn = 512;

  std::size_t steps_ = 0;
};

}  // namespace ramjet
