#include "store/layout.h"

#include <fmt/core.h>

#include <charconv>

#include "protocol/names.h"
#include "runtime/assert.h"

namespace ramjet::store {

std::string file_name_at(std::int64_t position) { return fmt::format("{:020}", position); }

std::optional<std::int64_t> position_in(std::string_view file_name) {
  std::int64_t position = -1;
  std::from_chars(file_name.begin(), file_name.end(), position);
  if (position < 0 || file_name != file_name_at(position)) return std::nullopt;
  return position;
}

std::string Layout::place_of(LogOffset offset) const {
  return fmt::format("byte {} of {}", offset - segment_start(offset), segment_file(offset));
}

std::string Layout::segment_file(LogOffset offset) const {
  return log_directory() + "/" + file_name_at(segment_start(offset));
}

std::string Layout::topic_directory(std::string_view topic) const {
  RAMJET_ASSERT(protocol::check_topic_name(topic).has_value());
  return fmt::format("{}/{}", queues_directory(), topic);
}

}  // namespace ramjet::store
