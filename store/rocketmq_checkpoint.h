#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "store/ids.h"

// RocketMQ's own `checkpoint` file.

namespace ramjet::store {

/// Says that the log, the queues and the key index are all synced to their ends.
std::string encode_rocketmq_checkpoint(LogOffset log_end, std::int64_t last_store_time_ms);

/// The store time of the last record that RocketMQ knew to be synced; 0 if the file does not say.
std::int64_t synced_time_in(std::string_view rocketmq_checkpoint);

}  // namespace ramjet::store
