#pragma once

#include <string_view>

#include "runtime/socket.h"
#include "store/ids.h"

// RocketMQ's own replication protocol. A slave reports its log's end as an i64, and the first
// report says where to start. The master sends the log in frames: an i64 offset, an i32 length and
// that many bytes, cut anywhere. There is no greeting, and no way to say what is wrong.

namespace ramjet::broker::classic {

inline constexpr std::size_t report_bytes = 8;
inline constexpr std::size_t frame_head_bytes = 12;

/// Each side speaks at least this often, and gives up on a peer after that much silence.
inline constexpr Duration heartbeat_interval = 5s;
inline constexpr Duration longest_silence = 20s;

Task<Result<void>> send_report(Socket& socket, store::LogOffset end);
Task<Result<void>> send_frame(Socket& socket, store::LogOffset offset, std::string_view bytes);

/// Fails if the peer closes, or is silent for too long.
Task<Result<std::string_view>> receive(Socket& socket, std::span<char> into);

}  // namespace ramjet::broker::classic
