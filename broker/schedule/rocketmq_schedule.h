#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "store/store.h"

// The files in which RocketMQ notes which delayed and timed messages it has released.

namespace ramjet::broker {

/// config/delayOffset.json: by level, the queue offset of the next message to release.
using DelayOffsets = std::map<std::int32_t, store::QueueOffset>;

Result<DelayOffsets> parse_delay_offsets(std::string_view text);
Task<Result<DelayOffsets>> read_delay_offsets(store::Store& store);
Task<Result<void>> write_delay_offsets(store::Store& store, DelayOffsets offsets);

/// config/timercheck. The default says that no timer has been seen yet.
struct TimerCheck {
  /// The wheel's next slot. Timers in those before it have fired.
  std::int64_t read_time_ms = 0;
  /// Timers from here on in their queue are not in the wheel yet.
  store::QueueOffset queue_offset = 0;
};

Task<Result<TimerCheck>> read_timer_check(store::Store& store);
Task<Result<void>> write_timer_check(store::Store& store, TimerCheck check);

/// The log offsets of the timers and recalls that wait in the wheel, sorted.
Task<Result<std::vector<store::LogOffset>>> read_wheel(store::Store& store, TimerCheck check);
Task<Result<void>> remove_wheel(store::Store& store);

}  // namespace ramjet::broker
