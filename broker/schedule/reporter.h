#pragma once

#include <array>
#include <optional>

#include "broker/append/queue_cursor.h"
#include "broker/options.h"
#include "broker/schedule/rocketmq_schedule.h"
#include "protocol/byte_reader.h"
#include "protocol/messages/schedule.h"

namespace ramjet::protocol {
class Router;
}

namespace ramjet::broker {

/// Tells slaves, in RocketMQ's terms, how far the releases have got. It may say less than is so,
/// but never more. It does not wait for the timetable, which may be waiting for the slave that
/// asks. It serves all cores, and otherwise belongs to the catalog's.
class Reporter {
 public:
  Reporter(const Options& options, store::Store& store) : options_(options), store_(store) {}

  void register_with(protocol::Router& router);

  Task<Result<protocol::BodyResponse>> handle(protocol::GetDelayOffsetsRequest request);
  Task<Result<protocol::BodyResponse>> handle(protocol::GetTimerCheckRequest request);
  static Result<protocol::BodyResponse> handle(protocol::GetTimerMetricsRequest request);

  /// What the timetable knew between two steps. Of the entries before the cursors, those are
  /// settled that lie below the floor or are due before the next.
  struct Outlook {
    /// By Alarm::level. They were at their ends at that time.
    std::array<QueueCursor, store::max_delay_levels + 1> sources{};
    std::int64_t time_ms = 0;
    store::LogOffset floor = 0;
    std::optional<std::int64_t> next_due_ms;

    bool has_settled(const store::QueueEntry& entry, std::int64_t due_ms) const {
      return entry.log_offset < floor || !next_due_ms || due_ms < *next_due_ms;
    }
  };

  void show(const Outlook& outlook) { outlook_ = outlook; }

  void describe(Buffer& out) const;
  void restore(protocol::ByteReader& description);

 private:
  Task<Result<DelayOffsets>> delay_offsets();
  Task<Result<void>> pass_settled(const Outlook& outlook, std::int32_t level);
  Task<Result<TimerCheck>> timer_check(bool has_wheel);
  Task<Result<std::int64_t>> first_roll_ms(const Outlook& outlook);

  const Options& options_;
  store::Store& store_;
  Outlook outlook_;
  /// Where the searches go on: for a timer that a wheel would roll, and for each level's first
  /// pending message.
  std::array<store::QueueOffset, store::max_delay_levels + 1> passed_{};
};

}  // namespace ramjet::broker
