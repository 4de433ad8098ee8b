#pragma once

#include <span>
#include <string_view>

#include "protocol/record.h"
#include "runtime/clock.h"
#include "store/layout.h"

// What a sound record means for the queues.

namespace ramjet::store {

/// False for a filler, and for RocketMQ's prepared and rolled-back records.
bool is_queued(const protocol::RecordView& record);

QueueEntry entry_of(const protocol::RecordView& record, std::span<const Duration> delay_levels);

/// The topic that the record drops, or nothing.
std::string_view topic_dropped_by(const protocol::RecordView& record);

}  // namespace ramjet::store
