#include "store/index/fresh_keys.h"

#include <utility>

#include "runtime/memory.h"
#include "runtime/units.h"

namespace ramjet::store::index {

void FreshKeys::add(Stretch stretch) {
  // The index may hold as much again.
  if (bytes_ > memory_share(128, 1_MiB, 16_MiB)) return;
  bytes_ += sizeof stretch + stretch.keys.capacity() * sizeof(HashedKey);
  stretches_.push_back(std::move(stretch));
}

Stretches FreshKeys::take() {
  bytes_ = 0;
  return std::exchange(stretches_, {});
}

}  // namespace ramjet::store::index
