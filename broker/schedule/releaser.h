#pragma once

#include <set>
#include <string>
#include <vector>

#include "broker/append/draft.h"
#include "broker/append/progress.h"
#include "broker/catalog/view.h"
#include "broker/schedule/alarm.h"
#include "protocol/byte_reader.h"
#include "protocol/record.h"
#include "runtime/log.h"
#include "store/store.h"

namespace ramjet::broker {

/// Settles delayed and timed messages, each with one record that names it: a copy in its own topic,
/// a copy that waits in its stead, or a note that it was dropped.
class Releaser {
 public:
  enum class Purpose : std::uint8_t {
    /// They are due. A recall drops its timer.
    release,
    /// Their segment is to expire, so they wait on as new timers and recalls.
    carry,
    /// Recalls take effect now, what is due is released, and the rest become new timers.
    hand_back,
  };

  Releaser(store::Store& store, Progress& progress, const CatalogView& catalog,
           protocol::Host store_host, Duration rocketmq_slot)
      : store_(store),
        progress_(progress),
        catalog_(catalog),
        store_host_(store_host),
        slot_ms_(rocketmq_slot / 1ms) {}

  /// Takes one step's alarms, which must come in order unless they are carried. Leaves in `alarms`
  /// those that are still pending: after a failure, or with a later key. Releasing only
  /// recalls appends nothing.
  Task<Result<void>> settle(std::vector<Alarm>& alarms, Purpose purpose);

  // A recall may have come due in one batch, and its timer may come in the next.
  void describe(Buffer& out) const;
  void restore(protocol::ByteReader& description);

 private:
  std::int64_t slot_of(std::int64_t time_ms) const { return time_ms - time_ms % slot_ms_; }
  std::int64_t true_due_ms(const protocol::RecordView& held, std::int64_t due_ms) const;
  void note_recall(const protocol::RecordView& recall, std::int64_t due_ms);
  bool is_recalled(const protocol::RecordView& held, std::int64_t due_ms) const;

  Draft released(const protocol::RecordView& held, std::int64_t now_ms);
  Draft carried(const protocol::RecordView& held, std::int64_t due_ms) const;
  Draft dropped() const;

  store::Store& store_;
  Progress& progress_;
  const CatalogView& catalog_;
  const protocol::Host store_host_;
  /// RocketMQ notes only the start of the slot in which a timer or a recall is due.
  const std::int64_t slot_ms_;
  store::AppendBatch batch_;
  /// By due time, then "TOPIC UNIQ_KEY".
  std::set<std::pair<std::int64_t, std::string>> recalled_;
  log::Throttle warnings_;
};

}  // namespace ramjet::broker
