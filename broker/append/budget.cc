#include "broker/append/budget.h"

#include "runtime/memory.h"

namespace ramjet::broker {
namespace {

/// The Java client closes a connection on which a call has waited three seconds.
constexpr Duration patience = 1s;

constexpr std::size_t shares_per_core = 4;

}  // namespace

std::size_t default_send_budget(unsigned cores) {
  return memory_share(std::size_t{16} * cores, 256_KiB, 16_MiB);
}

bool Budget::has_room(protocol::ConnectionId sender) const {
  if (taken_ * shares_per_core < core_limit_) return true;
  if (taken_ >= core_limit_) return false;
  const auto found = taken_by_.find(sender.serial);
  return found == taken_by_.end() || found->second * shares_per_core < core_limit_;
}

/// Many short waits add up to a long one for what queues behind them, most of it in the client.
/// The sends' born times show how long that queue has grown, whatever the client's clock is set to.
Instant Budget::Delay::deadline_for(std::int64_t born_time_ms) {
  const Instant time = now();
  const bool is_comparable =
      time - last_wait_end < patience && reference_born_ms > 0 && born_time_ms > 0;
  if (!is_comparable || born_time_ms - reference_born_ms >= (time - reference) / 1ms) {
    reference = time;
    reference_born_ms = born_time_ms;
  }
  return reference +
         std::max<std::int64_t>(0, is_comparable ? born_time_ms - reference_born_ms : 0) * 1ms +
         patience;
}

Task<bool> Budget::wait_for_room(protocol::ConnectionId sender, std::int64_t born_time_ms) {
  if (has_room(sender)) co_return true;
  ++slowed_;
  Delay& delay = delays_[sender.serial];
  const Instant deadline = delay.deadline_for(born_time_ms);
  while (!has_room(sender) && !delay.is_out_of_patience) {
    delay.is_out_of_patience = now() >= deadline || !co_await given_back_.wait_until(deadline);
  }
  delay.last_wait_end = now();
  if (!has_room(sender)) ++overloaded_;
  co_return has_room(sender);
}

void Budget::take(protocol::ConnectionId sender, std::size_t bytes) {
  taken_ += bytes;
  taken_by_[sender.serial] += bytes;
  if (delays_.empty()) return;
  if (const auto found = delays_.find(sender.serial); found != delays_.end())
    found->second.is_out_of_patience = false;
}

void Budget::give_back(protocol::ConnectionId sender, std::size_t bytes) {
  taken_ -= bytes;
  const auto found = taken_by_.find(sender.serial);
  found->second -= bytes;
  if (found->second == 0) taken_by_.erase(found);
  given_back_.notify_all();
}

void Budget::add_to(Pressure& sum) const {
  sum.held_bytes += taken_;
  sum.slowed += slowed_;
  sum.overloaded += overloaded_;
}

}  // namespace ramjet::broker
