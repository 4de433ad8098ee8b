#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "protocol/record.h"
#include "store/ids.h"

// Records can never move, so a repair covers a damaged stretch of the log with fillers: sound
// records that belong to no queue, for RocketMQ too. After one, a queue may skip offsets.

namespace ramjet::store {

/// `size` is from min_record_bytes to 1 MiB.
std::string encode_filler(LogOffset offset, std::size_t size, std::int64_t store_time_ms);

bool is_filler(const protocol::RecordView& record);

}  // namespace ramjet::store
