#include "tests/election/ledger.h"

#include <fmt/core.h>

#include <bit>

namespace ramjet::election {

std::uint32_t Ledger::new_message() {
  holders_.push_back(0);
  return static_cast<std::uint32_t>(holders_.size() - 1);
}

void Ledger::note_copy(const Entry& entry, int machine) {
  holders_.at(entry.message) |= 1U << static_cast<unsigned>(machine);
}

void Ledger::note_confirmed(LogOffset offset, const Entry& entry, std::size_t copies) {
  if (offset < end()) {
    if (at(offset) != entry) fail(fmt::format("lost: the confirmed record at {} changed", offset));
    return;
  }
  if (offset > end()) return fail(fmt::format("lost: the log has a gap before {}", offset));
  if (entry.queue_offset != confirmed_.size()) {
    fail(fmt::format("reused: queue offset {} holds two messages", entry.queue_offset));
  }
  if (static_cast<std::size_t>(std::popcount(holders_.at(entry.message))) < copies) {
    fail(fmt::format("exposed: the record at {} was confirmed on too few machines", offset));
  }
  confirmed_.push_back(entry);
}

}  // namespace ramjet::election
