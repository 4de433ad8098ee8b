#pragma once

#include <map>
#include <optional>
#include <string>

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

}  // namespace ramjet::store
