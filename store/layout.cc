#include "store/layout.h"

#include <fmt/core.h>

#include "protocol/names.h"
#include "runtime/assert.h"

namespace ramjet::store {

std::string file_name_at(std::int64_t position) { return fmt::format("{:020}", position); }

std::string Layout::segment_file(LogOffset offset) const {
  return log_directory() + "/" + file_name_at(segment_start(offset));
}

std::string Layout::topic_directory(std::string_view topic) const {
  RAMJET_ASSERT(protocol::check_topic_name(topic).has_value());
  return fmt::format("{}/{}", queues_directory(), topic);
}

}  // namespace ramjet::store
