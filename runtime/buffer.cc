#include "runtime/buffer.h"

#include <algorithm>

namespace ramjet {

void Buffer::reserve(std::size_t capacity) {
  if (capacity <= capacity_) return;
  auto* grown = static_cast<char*>(std::realloc(data_, capacity));
  RAMJET_ASSERT(grown != nullptr);
  data_ = grown;
  capacity_ = capacity;
}

void Buffer::grow(std::size_t extra_bytes) {
  constexpr std::size_t smallest = 256;
  reserve(std::max({smallest, size_ + extra_bytes, capacity_ * 2}));
}

}  // namespace ramjet
