#include "protocol/core_buffers.h"

#include <algorithm>
#include <cstdint>

#include "runtime/units.h"

namespace ramjet::protocol {

CoreBuffers& CoreBuffers::unbounded() {
  thread_local CoreBuffers buffers(SIZE_MAX);
  return buffers;
}

Semaphore CoreBuffers::body_budget() { return Semaphore(std::min(1_MiB, limit_ / 4), &bodies_); }

bool CoreBuffers::Lease::can_spare(std::size_t bytes) const {
  return bytes == 0 || total_at(bytes) <= buffers_.limit_ / 2;
}

bool CoreBuffers::Lease::may_grow_to(std::size_t bytes) const {
  return bytes <= bytes_ || total_at(bytes) <= buffers_.limit_ ||
         buffers_.overdrawn_by_ == nullptr || buffers_.overdrawn_by_ == this;
}

void CoreBuffers::Lease::resize(std::size_t bytes) {
  buffers_.input_ = total_at(bytes);
  if (bytes > bytes_ && buffers_.input_ > buffers_.limit_) buffers_.overdrawn_by_ = this;
  if (bytes < bytes_) {
    if (buffers_.overdrawn_by_ == this || buffers_.input_ <= buffers_.limit_) {
      buffers_.overdrawn_by_ = nullptr;
    }
    buffers_.input_freed_.notify_all();
  }
  bytes_ = bytes;
}

Task<void> CoreBuffers::Lease::wait() {
  is_waiting_ = true;
  ++buffers_.waiting_leases_;
  co_await buffers_.input_freed_.wait();
  --buffers_.waiting_leases_;
  is_waiting_ = false;
}

void CoreBuffers::Lease::wake() {
  if (is_waiting_) buffers_.input_freed_.notify_all();
}

}  // namespace ramjet::protocol
