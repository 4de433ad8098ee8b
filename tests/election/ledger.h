#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "broker/replication/elected/machine/history.h"

namespace ramjet::election {

/// A record of the simulated log, which has one queue.
struct Entry {
  /// No two messages have the same.
  std::uint32_t message = 0;
  std::uint32_t queue_offset = 0;

  bool operator==(const Entry&) const = default;
};

inline constexpr LogOffset entry_bytes = sizeof(Entry);

/// What producers and consumers have been told, and the first promise to them that was broken.
class Ledger {
 public:
  std::uint32_t new_message();
  void note_copy(const Entry& entry, int machine);

  /// Some broker has acknowledged it, or let it be consumed. It must have been on that many
  /// machines.
  void note_confirmed(LogOffset offset, const Entry& entry, std::size_t copies);

  /// The operator has given up what lies from there on.
  void accept_loss_from(LogOffset offset) { confirmed_.resize(offset / entry_bytes); }

  LogOffset end() const { return std::ssize(confirmed_) * entry_bytes; }
  const Entry& at(LogOffset offset) const { return confirmed_.at(offset / entry_bytes); }

  void fail(std::string promise) {
    if (!broken_promise) broken_promise = std::move(promise);
  }

  std::optional<std::string> broken_promise;

 private:
  std::vector<Entry> confirmed_;
  /// By message, a bit for each machine that has ever had it.
  std::vector<unsigned> holders_;
};

}  // namespace ramjet::election
