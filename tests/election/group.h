#pragma once

#include <deque>
#include <functional>

#include "tests/election/node.h"

namespace ramjet::election {

/// Machines in a world, and producers that try each of them.
class Group : public World {
 public:
  using World::World;

  Node& add(MemberId id) { return nodes.emplace_back(*this, static_cast<int>(nodes.size()), id); }

  /// From now on there is a send at most this long after the last. None, for 0.
  void produce(Duration longest_pause);

  /// Both stop early once a promise is broken.
  void run_for(Duration time);
  /// Looks every 10 ms.
  bool run_until(const std::function<bool()>& condition, Duration limit);

  /// The one that the record names, if it leads.
  Node* master();
  /// Whether the master acknowledges, and every running broker is in sync with it.
  bool is_whole();

  std::deque<Node> nodes;

 private:
  void send();

  Duration longest_pause_{};
  bool is_producing_ = false;
};

}  // namespace ramjet::election
