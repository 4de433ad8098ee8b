#pragma once

#include <compare>
#include <cstdint>

#include "store/holding.h"
#include "store/ids.h"

namespace ramjet::broker {

/// A held message, or a recall. They are released in this order.
struct Alarm {
  /// See store::timer_key().
  std::int64_t key = 0;
  store::LogOffset log_offset = 0;
  std::int32_t size = 0;
  /// Its delay level, or 0 for a timer or a recall.
  std::uint8_t level = 0;

  bool is_recall() const { return key == store::timer_key(store::due_ms_of(key), true); }

  auto operator<=>(const Alarm&) const = default;
};

}  // namespace ramjet::broker
