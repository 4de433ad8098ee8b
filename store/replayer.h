#pragma once

#include "protocol/record.h"
#include "store/expiry.h"
#include "store/queues.h"
#include "store/sequencer.h"

namespace ramjet::store {

/// Gives records that are in the log already their places in the queues, in log order. Recovery and
/// a follower feed it, on the writer's core.
///
/// In a log that Ramjet wrote from its start, each record is the next in its queue. A copied log
/// may start in the middle, or have been repaired, or be RocketMQ's, which deletes topics without a
/// word in the log and can use an offset twice. There each record's own offset is believed.
class Replayer {
 public:
  Replayer(const Layout& layout, Sequencer& sequencer, Queues& queues, Expiry& expiry)
      : layout_(layout), sequencer_(sequencer), queues_(queues), expiry_(expiry) {}

  enum class Fit : std::uint8_t { placed, too_high, too_low };

  /// Only a record that is placed has changed anything.
  Fit place_own(const protocol::RecordView& record);
  Fit place_copied(const protocol::RecordView& record);

  /// Places a record that is too low, by moving its queue's end back. All before it must have been
  /// dispatched.
  Task<void> rewind_to(const protocol::RecordView& record);

 private:
  QueueId queue_of(const protocol::RecordView& record);
  void place(QueueId queue, const protocol::RecordView& record);

  const Layout& layout_;
  Sequencer& sequencer_;
  Queues& queues_;
  Expiry& expiry_;
};

}  // namespace ramjet::store
