#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "store/ids.h"

namespace ramjet::store {

/// RocketMQ names a segment or a queue's file after the position of its first byte.
std::string file_name_at(std::int64_t position);
/// Yields nothing for any other name.
std::optional<std::int64_t> position_in(std::string_view file_name);

/// Where everything lies in a store directory. All but `ramjet/` is as RocketMQ has it.
class Layout {
 public:
  static constexpr std::int64_t queue_entry_bytes = 20;

  Layout(std::string root, std::uint64_t segment_size, std::uint64_t queue_file_size)
      : root_(std::move(root)),
        segment_size_(static_cast<std::int64_t>(segment_size)),
        entries_per_queue_file_(
            (static_cast<std::int64_t>(queue_file_size) + queue_entry_bytes - 1) /
            queue_entry_bytes) {}

  const std::string& root() const { return root_; }
  std::string lock_file() const { return root_ + "/lock"; }
  /// It exists from a start until the next clean stop.
  std::string abort_file() const { return root_ + "/abort"; }
  std::string config_directory() const { return root_ + "/config"; }
  /// RocketMQ creates it at every start, and a takeover ends by removing it. So while it exists,
  /// the store is RocketMQ's.
  std::string rocketmq_checkpoint_file() const { return root_ + "/checkpoint"; }

  std::string own_directory() const { return root_ + "/ramjet"; }
  std::string checkpoint_file() const { return own_directory() + "/checkpoint"; }
  std::string synced_mark_file() const { return own_directory() + "/synced"; }
  /// It exists from a start as a follower until one as a master has taken a checkpoint.
  std::string confirmed_mark_file() const { return own_directory() + "/confirmed"; }
  /// While it exists, a start rebuilds all queues.
  std::string rebuild_file() const { return own_directory() + "/rebuild"; }
  std::string reserve_file() const { return own_directory() + "/reserve"; }
  /// The scheduler's and the transactions' state. Both refer to places in the queue of decisions.
  std::string schedule_file() const { return own_directory() + "/schedule"; }
  std::string transactions_file() const { return own_directory() + "/transactions"; }
  std::string index_note_file() const { return own_directory() + "/index"; }

  std::string log_directory() const { return root_ + "/commitlog"; }
  std::int64_t segment_size() const { return segment_size_; }
  LogOffset segment_start(LogOffset offset) const { return offset - offset % segment_size_; }
  LogOffset segment_end(LogOffset offset) const { return segment_start(offset) + segment_size_; }
  std::string segment_file(LogOffset offset) const;
  /// For people: "byte 12 of data/commitlog/00000000000000000000".
  std::string place_of(LogOffset offset) const;

  std::string queues_directory() const { return root_ + "/consumequeue"; }
  /// Asserts that the name is a valid topic's, and so stays inside the store.
  std::string topic_directory(std::string_view topic) const;
  QueueOffset entries_per_queue_file() const { return entries_per_queue_file_; }

 private:
  std::string root_;
  std::int64_t segment_size_;
  QueueOffset entries_per_queue_file_;
};

}  // namespace ramjet::store
