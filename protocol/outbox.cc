#include "protocol/outbox.h"

#include <utility>

#include "runtime/core.h"

namespace ramjet::protocol {

void Outbox::add(Buffer bytes, Semaphore::Permit permit) {
  // Copied, so that each body does not pin a whole tail's capacity for its short head.
  queue({Buffer(tail_.view()), {}});
  tail().clear();
  queue({std::move(bytes), std::move(permit)});
}

void Outbox::queue(Piece piece) {
  held_bytes_ += piece.bytes.size();
  queued_.push_back(std::move(piece));
}

Task<bool> Outbox::gather() {
  while (queued_.empty() && tail_.empty()) {
    if (closed_) co_return false;
    co_await added_.wait();
  }
  co_await end_of_turn();
  queue({std::exchange(tail_, std::move(spare_)), {}});
  in_flight_.swap(queued_);
  for (const Piece& piece : in_flight_) gathered_.add(piece.bytes.view());
  co_return true;
}

void Outbox::release_gathered() {
  for (const Piece& piece : in_flight_) held_bytes_ -= piece.bytes.size();
  spare_ = std::move(in_flight_.back().bytes);
  spare_.clear();
  in_flight_.clear();
  gathered_.clear();
  released_.notify_all();
}

void Outbox::close() {
  closed_ = true;
  added_.notify_all();
}

void Outbox::drop_spare_memory() {
  spare_ = {};
  if (tail_.empty()) tail_ = {};
}

}  // namespace ramjet::protocol
