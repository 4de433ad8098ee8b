#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "store/ids.h"

namespace ramjet::store {

/// RocketMQ names a segment or a queue's file after the position of its first byte.
std::string file_name_at(std::int64_t position);

/// Where everything lies in a store directory. All but `ramjet/` is as RocketMQ has it.
class Layout {
 public:
  Layout(std::string root, std::uint64_t segment_size)
      : root_(std::move(root)), segment_size_(static_cast<std::int64_t>(segment_size)) {}

  const std::string& root() const { return root_; }
  std::string lock_file() const { return root_ + "/lock"; }
  /// It exists from a start until the next clean stop.
  std::string abort_file() const { return root_ + "/abort"; }
  std::string config_directory() const { return root_ + "/config"; }

  std::string own_directory() const { return root_ + "/ramjet"; }
  std::string checkpoint_file() const { return own_directory() + "/checkpoint"; }
  std::string synced_mark_file() const { return own_directory() + "/synced"; }

  std::string log_directory() const { return root_ + "/commitlog"; }
  std::int64_t segment_size() const { return segment_size_; }
  LogOffset segment_start(LogOffset offset) const { return offset - offset % segment_size_; }
  LogOffset segment_end(LogOffset offset) const { return segment_start(offset) + segment_size_; }
  std::string segment_file(LogOffset offset) const;

  std::string queues_directory() const { return root_ + "/consumequeue"; }
  /// Asserts that the name is a valid topic's, and so stays inside the store.
  std::string topic_directory(std::string_view topic) const;

 private:
  std::string root_;
  std::int64_t segment_size_;
};

}  // namespace ramjet::store
