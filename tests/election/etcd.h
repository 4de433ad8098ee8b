#pragma once

#include <array>
#include <functional>
#include <optional>

#include "tests/election/network.h"

namespace ramjet::election {

/// One linearizable key, behind a way that loses and delays calls and answers.
class Etcd {
 public:
  using Answer = std::function<void(const std::optional<Reading>&)>;

  explicit Etcd(Timeline& timeline) : timeline_(timeline) {}

  /// Swaps if there is a record to swap in, and reads.
  void call(int machine, std::optional<Reading> swap, Answer answer);

  Reading value;
  std::array<bool, max_machines> is_cut_off{};
  /// Of the swaps: how many fail, and yet land before or after that.
  unsigned lost_answer_percent = 0;
  unsigned late_swap_percent = 0;
  Duration longest_delay = 5ms;
  std::uint64_t calls = 0;

 private:
  void apply(const std::optional<Reading>& swap);

  Timeline& timeline_;
};

}  // namespace ramjet::election
