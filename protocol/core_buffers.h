#pragma once

#include <cstddef>

#include "runtime/condition.h"
#include "runtime/semaphore.h"
#include "runtime/task.h"

namespace ramjet::protocol {

/// Bounds what all of one core's connections hold: so many bytes of input, and as many of bodies
/// that wait to be sent. It must outlive them.
class CoreBuffers {
 public:
  /// One connection's part of the input. Connections that each held half a frame would wait for
  /// each other for ever, so one at a time may pass the bound, until it next shrinks.
  class Lease {
   public:
    explicit Lease(CoreBuffers& buffers) : buffers_(buffers) {}
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;
    ~Lease() { resize(0); }

    std::size_t bytes() const { return bytes_; }

    /// Whether at that size it would leave half of the input free, for frames that need it.
    bool can_spare(std::size_t bytes) const;

    bool may_grow_to(std::size_t bytes) const;
    void resize(std::size_t bytes);

    /// Resumes when may_grow_to() may have changed, or after wake().
    Task<void> wait();
    void wake();

   private:
    std::size_t total_at(std::size_t bytes) const { return buffers_.input_ - bytes_ + bytes; }

    CoreBuffers& buffers_;
    std::size_t bytes_ = 0;
    bool is_waiting_ = false;
  };

  explicit CoreBuffers(std::size_t bytes) : limit_(bytes), bodies_(bytes) {}

  /// For the connections that we open, which are few and bring only what we ask for.
  static CoreBuffers& unbounded();

  /// A connection's budget for bodies, which is a part of the core's.
  Semaphore body_budget();

  /// Whether some connection waits for what others hold.
  bool is_contended() const { return waiting_leases_ > 0 || bodies_.has_waiters(); }

 private:
  const std::size_t limit_;
  Semaphore bodies_;

  std::size_t input_ = 0;
  const Lease* overdrawn_by_ = nullptr;
  std::size_t waiting_leases_ = 0;
  Condition input_freed_;
};

}  // namespace ramjet::protocol
