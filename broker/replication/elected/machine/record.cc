#include "broker/replication/elected/machine/record.h"

namespace ramjet::election {

bool Record::seats(const Seat& seat) const {
  for (const Seat& taken : in_sync) {
    if (taken.is(seat)) return true;
  }
  return false;
}

std::string Record::ids() const {
  std::string text;
  for (const Seat& seat : in_sync) text += (text.empty() ? "" : ", ") + std::to_string(seat.id);
  return text;
}

}  // namespace ramjet::election
