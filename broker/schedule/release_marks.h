#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>

#include "broker/append/queue_cursor.h"
#include "broker/schedule/alarm.h"
#include "broker/schedule/rocketmq_schedule.h"
#include "runtime/semaphore.h"
#include "store/options.h"

namespace ramjet::broker {

/// How far this replica's masters have said that they got with their releases. The log does not
/// tell of RocketMQ's, nor of a message that a master found damaged. The marks only rise, and stay
/// true whoever writes the log later. A rebuild needs them, so they have a file of their own.
class ReleaseMarks {
 public:
  struct Report {
    DelayOffsets levels;
    TimerCheck timers;
  };

  explicit ReleaseMarks(store::Store& store)
      : store_(store), path_(store.layout().own_directory() + "/released") {}

  /// Await it first, before the log grows.
  Task<Result<void>> load();

  bool is_empty() const { return marks_ == Marks(); }
  bool covers(const Alarm& alarm) const {
    return alarm.log_offset < marks_.places[alarm.level] &&
           (alarm.level > 0 || store::due_ms_of(alarm.key) < marks_.time_ms);
  }

  /// The log must hold all that the master's did. `sources` are the queues, by Alarm::level.
  Task<Result<void>> raise(const Report& report, std::span<const QueueCursor> sources,
                           std::optional<std::int64_t> next_due_ms);

  bool is_saved() const { return marks_ == saved_; }
  Task<Result<void>> save();

 private:
  struct Marks {
    /// By Alarm::level. What lies before them is released, but a timer only if it was due before
    /// that time.
    std::array<store::LogOffset, store::max_delay_levels + 1> places{};
    std::int64_t time_ms = 0;

    bool operator==(const Marks&) const = default;
  };

  Task<Result<store::LogOffset>> place_of(store::QueueId queue, store::QueueOffset offset);

  store::Store& store_;
  const std::string path_;
  Marks marks_;
  Marks saved_;
  Semaphore saving_{1};
};

}  // namespace ramjet::broker
