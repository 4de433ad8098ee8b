#include "broker/replication/elected/machine/history.h"

#include <algorithm>
#include <limits>

namespace ramjet::election {
namespace {

LogOffset end_of(const History& history, std::size_t index) {
  return index + 1 < history.entries.size() ? history.entries[index + 1].start
                                            : std::numeric_limits<LogOffset>::max();
}

}  // namespace

Epoch History::reached_by(LogOffset log_end) const {
  Epoch reached;
  for (const auto& [epoch, start] : entries) {
    if (start <= log_end) reached = epoch;
  }
  return reached;
}

void History::begin(Epoch epoch, LogOffset log_end) {
  while (entries.size() > 1 && entries.back().start >= log_end) entries.pop_back();
  if (!entries.empty() && entries.back().start > log_end) entries.clear();
  if (entries.size() == max_entries) entries.erase(entries.begin());
  entries.push_back({epoch, entries.empty() ? 0 : log_end});
}

std::optional<LogOffset> History::parting_from(const History& other) const {
  for (std::size_t own = entries.size(); own-- > 0;) {
    for (std::size_t others = other.entries.size(); others-- > 0;) {
      if (entries[own].epoch != other.entries[others].epoch) continue;
      return std::min(end_of(*this, own), end_of(other, others));
    }
  }
  return std::nullopt;
}

bool History::is_in_order() const {
  Entry before;
  for (const Entry& entry : entries) {
    if (entry.epoch.number <= before.epoch.number || entry.start < before.start) return false;
    if (!entry.epoch.is_valid()) return false;
    before = entry;
  }
  return entries.size() <= max_entries;
}

}  // namespace ramjet::election
