#pragma once

#include <cstddef>
#include <vector>

#include "runtime/buffer.h"
#include "runtime/condition.h"
#include "runtime/iovecs.h"
#include "runtime/semaphore.h"
#include "runtime/task.h"
#include "runtime/units.h"

namespace ramjet::protocol {

/// The bytes that a connection has yet to send. Anyone on its core adds to it; one writer gathers
/// what a loop turn added, sends it and releases it.
class Outbox {
 public:
  /// Where small frames are appended.
  Buffer& tail() {
    added_.notify_all();
    return tail_;
  }

  /// Queues a buffer after the tail's bytes, and holds its permit until it is sent.
  void add(Buffer bytes, Semaphore::Permit permit);

  /// Whether the peer is so far behind that no more work should be done for it.
  bool is_full() const { return held_bytes_ + tail_.size() > 8_MiB; }

  /// Resumes when some bytes have been released.
  Condition::Waiter progress() { return released_.wait(); }

  /// Waits for bytes and then for the end of the turn. Yields false once closed and empty.
  Task<bool> gather();
  Iovecs& gathered() { return gathered_; }
  void release_gathered();

  /// Nothing more will be added.
  void close();

  void drop_spare_memory();

 private:
  struct Piece {
    Buffer bytes;
    Semaphore::Permit permit;
  };

  void queue(Piece piece);

  /// Oldest first: `in_flight_`, `queued_`, `tail_`.
  std::vector<Piece> in_flight_;
  std::vector<Piece> queued_;
  Buffer tail_;
  /// The next tail.
  Buffer spare_;
  /// Of `in_flight_` and `queued_`.
  std::size_t held_bytes_ = 0;
  Iovecs gathered_;
  Condition added_;
  Condition released_;
  bool closed_ = false;
};

}  // namespace ramjet::protocol
