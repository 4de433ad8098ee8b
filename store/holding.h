#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <string_view>

#include "runtime/clock.h"

// A message that is not to be delivered yet waits in one of RocketMQ's internal topics. These are
// the rules by which the store indexes it, and the record that later settles it.

namespace ramjet::store {

/// Its queue is the level less one, and an entry's tag code is the message's due time.
inline constexpr std::string_view level_topic = "SCHEDULE_TOPIC_XXXX";
/// An entry's tag code is the message's timer_key().
inline constexpr std::string_view timer_topic = "rmq_sys_wheel_timer";

inline constexpr std::string_view half_topic = "RMQ_SYS_TRANS_HALF_TOPIC";
inline constexpr std::string_view op_topic = "RMQ_SYS_TRANS_OP_HALF_TOPIC";
inline constexpr std::string_view discarded_half_topic = "TRANS_CHECK_MAX_TIME_TOPIC";

/// A record that settles a held message has that message's log offset as its prepared transaction
/// offset. Besides its own entry it gets one in this topic, with that offset as the tag code. So
/// what the log has settled is known exactly after any crash, with no search of the log.
inline constexpr std::string_view decision_topic = "rmq_sys_ramjet_decisions";

/// The queues of the decision topic.
enum class Decision : std::uint8_t { release = 0, transaction = 1 };

Decision decision_of(std::string_view topic, std::int32_t sys_flag);

/// Orders timers by their due times, and a recall just before the timers that it may cancel.
constexpr std::int64_t timer_key(std::int64_t due_ms, bool is_recall = false) {
  return 2 * due_ms + (is_recall ? 0 : 1);
}
constexpr std::int64_t due_ms_of(std::int64_t timer_key) { return timer_key / 2; }

/// A level beyond the last counts as the last.
inline std::int64_t level_due_ms(std::span<const Duration> delay_levels, std::int32_t queue_index,
                                 std::int64_t store_time_ms) {
  return store_time_ms +
         delay_levels[std::min<std::size_t>(queue_index, delay_levels.size() - 1)] / 1ms;
}

/// For a record's queue entry. That of a delay level is level_due_ms() instead.
std::int64_t tag_code_of(std::string_view topic, std::string_view properties);

}  // namespace ramjet::store
