#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "runtime/result.h"

namespace ramjet::protocol {

/// A group's retry and dead-letter topics are its name after these.
inline constexpr std::string_view retry_topic_prefix = "%RETRY%";
inline constexpr std::string_view dead_letter_topic_prefix = "%DLQ%";

/// The topic whose route a producer borrows, and whose settings an auto-created topic inherits.
inline constexpr std::string_view auto_create_topic = "TBW102";

/// Where clients send message traces.
inline constexpr std::string_view trace_topic = "RMQ_SYS_TRACE_TOPIC";

/// Its offsets in a dead-letter topic tell how much of that has been sent back.
inline constexpr std::string_view resend_group = "CID_RMQ_SYS_RAMJET_RESEND";

/// POP's leases are released into this and the cluster's name, where that group reads them.
inline constexpr std::string_view revive_topic_prefix = "rmq_sys_REVIVE_LOG_";
inline constexpr std::string_view revive_group = "CID_RMQ_SYS_REVIVE_GROUP";

inline constexpr std::size_t max_topic_name_bytes = 127;
inline constexpr std::size_t max_retry_topic_name_bytes = 255;
inline constexpr std::size_t max_group_name_bytes = 120;

/// Both fail with invalid_parameter and the cause. A name that passes has only letters, digits
/// and "%|_-", so it is safe as a file name and in a log line.
Result<void> check_topic_name(std::string_view name);
Result<void> check_group_name(std::string_view name);

/// Fails with invalid_parameter. A name that passes is safe in a log line, and as a login.
Result<void> check_user_name(std::string_view name);

/// Whether it is one that brokers and their tools use, and not an application's.
bool is_builtin_group(std::string_view name);

std::string retry_topic(std::string_view group);
std::string dead_letter_topic(std::string_view group);

/// Where a group's unacknowledged messages of a topic go. Those of a retry topic stay in it.
std::string pop_retry_topic(std::string_view group, std::string_view topic);

}  // namespace ramjet::protocol
