#pragma once

#include <span>
#include <vector>

#include "broker/append/queue_cursor.h"

namespace ramjet::broker {

/// RocketMQ rolls a timer that is beyond its wheel's reach: it stores it again, in a copy that does
/// not name the original. Yields the log offsets of the timers that these entries so replace.
Task<Result<std::vector<store::LogOffset>>> find_rolled(
    store::Store& store, store::QueueId timers, std::span<const QueueCursor::Entry> entries);

}  // namespace ramjet::broker
