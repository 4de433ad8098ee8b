#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

#include "broker/catalog/view.h"
#include "protocol/record.h"
#include "store/store.h"

namespace ramjet::broker {

/// Marks a waiting timer whose TIMER_OUT_MS is its due time. RocketMQ's are rounded down.
inline constexpr std::string_view exact_timer_property = "TIMER_EXACT";

/// An IPv6 address becomes 0.
protocol::Host host_of(const protocol::HostView& host);

/// A message that the broker changes on its way into the log. Its topic and body are borrowed.
class Draft {
 public:
  /// `record.properties` is ignored.
  Draft(const protocol::NewRecord& record, store::TopicId topic, std::string_view properties);

  /// A copy that has no place yet, no part in a transaction, and settles nothing.
  static Draft copy_of(const protocol::RecordView& original, protocol::Host store_host);

  std::string_view find(std::string_view name) const;
  void set(std::string_view name, std::string_view value);
  void set(std::string_view name, std::int64_t value) { set(name, std::to_string(value)); }
  void remove(std::initializer_list<std::string_view> names);

  /// Sets it if there is room. Only a message that was never held may have none.
  void annotate(std::string_view name, std::string_view value);
  void annotate(std::string_view name, std::int64_t value) {
    annotate(name, std::to_string(value));
  }
  void set_due_time(std::int64_t due_ms);

  /// The name must outlast the draft.
  void move_to(std::string_view topic_name, store::QueueId queue);

  /// Moves it to an internal topic, and notes in its properties where it belongs.
  void hold_in(const CatalogView& catalog, std::string_view internal_topic, std::int32_t index = 0);

  /// Moves a copy of a held message to where it belongs. False if that topic is gone.
  bool return_to_its_topic(const CatalogView& catalog, const protocol::RecordView& held);

  /// Fails with message_illegal unless the message fits the log, even after what the broker may
  /// still add to it.
  Result<void> check_size(const store::Layout& layout) const;

  store::QueueId queue() const { return {topic_, record.queue_id}; }
  std::size_t size() const;

  /// Encodes it into the batch's last run.
  void add_to(store::AppendBatch& batch) const;
  Buffer encode() const;

  /// Stores it alone, and yields its offsets.
  Task<Result<store::AppendBatch::Run>> append_to(store::Store& store) const;

  protocol::NewRecord record;
  /// For append_to(), as in AppendBatch.
  bool may_be_dismissed = false;

 private:
  protocol::NewRecord whole(const std::string_view& properties) const;

  store::TopicId topic_;
  /// Empty, or ending in a separator.
  std::string properties_;
};

}  // namespace ramjet::broker
