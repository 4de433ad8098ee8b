#include "broker/append/budget.h"

namespace ramjet::broker {
namespace {

/// The Java client closes a connection on which a call has waited three seconds.
constexpr Duration patience = 1s;

constexpr std::size_t shares_per_core = 4;

}  // namespace

bool Budget::has_room(protocol::ConnectionId sender) const {
  if (taken_ * shares_per_core < core_limit_) return true;
  if (taken_ >= core_limit_) return false;
  const auto found = taken_by_.find(sender.serial);
  return found == taken_by_.end() || found->second * shares_per_core < core_limit_;
}

Task<bool> Budget::wait_for_room(protocol::ConnectionId sender) {
  const Instant deadline = now() + patience;
  while (!has_room(sender)) {
    if (out_of_patience_.contains(sender.serial)) co_return false;
    if (!co_await given_back_.wait_until(deadline)) out_of_patience_.insert(sender.serial);
  }
  co_return true;
}

void Budget::take(protocol::ConnectionId sender, std::size_t bytes) {
  taken_ += bytes;
  taken_by_[sender.serial] += bytes;
  if (!out_of_patience_.empty()) out_of_patience_.erase(sender.serial);
}

void Budget::give_back(protocol::ConnectionId sender, std::size_t bytes) {
  taken_ -= bytes;
  const auto found = taken_by_.find(sender.serial);
  found->second -= bytes;
  if (found->second == 0) taken_by_.erase(found);
  given_back_.notify_all();
}

}  // namespace ramjet::broker
