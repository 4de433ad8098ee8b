#pragma once

#include <map>
#include <optional>
#include <string>

#include "protocol/record.h"
#include "store/queue_files.h"

// What the queues' files say before a rebuild. Any of it may be wrong, but it is all that there is
// of a queue whose messages have expired, and of RocketMQ's deletion of a topic.

namespace ramjet::store {

struct SurveyedQueue {
  std::optional<QueueFiles::Last> last;
  /// Where its message 0 lies, if that has been seen there.
  std::optional<LogOffset> birth;
};

/// By the folders' names: topic, then queue index.
using Survey = std::map<std::string, std::map<std::int32_t, SurveyedQueue>, std::less<>>;

Task<Result<Survey>> survey_queues(Disk& disk, const Layout& layout, bool with_births);

/// Just what a probe needs of a record.
struct Probed {
  std::string topic;
  std::int32_t queue_id = 0;
  QueueOffset queue_offset = 0;
  std::int32_t size = 0;
  bool is_sound = false;
};

/// Yields nothing unless a record with whole framing starts at that offset.
Task<Result<std::optional<Probed>>> probe_record(Disk& disk, const Layout& layout,
                                                 LogOffset offset);

}  // namespace ramjet::store
