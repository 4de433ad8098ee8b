#pragma once

#include <cstddef>
#include <deque>
#include <vector>

#include "store/index/keys.h"

namespace ramjet::store::index {

/// All the keys of the records from `start` up to `end`.
struct Stretch {
  LogOffset start = 0;
  LogOffset end = 0;
  std::vector<HashedKey> keys;
};

/// In the log's order, perhaps with gaps.
using Stretches = std::deque<Stretch>;

/// The keys that the writer has passed on and the index has yet to take, which spare it a reading
/// of the log. While the index is too far behind they are dropped, and it reads the gap.
class FreshKeys {
 public:
  void add(Stretch stretch);
  Stretches take();

 private:
  Stretches stretches_;
  std::size_t bytes_ = 0;
};

}  // namespace ramjet::store::index
