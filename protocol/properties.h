#pragma once

#include <iterator>
#include <string>
#include <string_view>

#include "protocol/byte_finder.h"

// A message's properties are one string: name, 0x01, value, 0x02, repeated, with no escaping.

namespace ramjet::protocol {

inline constexpr char name_value_separator = '\x01';
inline constexpr char property_separator = '\x02';

/// The reserved names.
namespace property {
inline constexpr std::string_view tags = "TAGS";
inline constexpr std::string_view keys = "KEYS";
inline constexpr std::string_view wait = "WAIT";
inline constexpr std::string_view unique_key = "UNIQ_KEY";
inline constexpr std::string_view cluster = "CLUSTER";
inline constexpr std::string_view region = "MSG_REGION";
inline constexpr std::string_view trace_on = "TRACE_ON";
inline constexpr std::string_view sharding_key = "__SHARDINGKEY";
inline constexpr std::string_view priority = "_SYS_MSG_PRIORITY_";
inline constexpr std::string_view lite_topic = "__LITE_TOPIC";
inline constexpr std::string_view pop_checkpoint = "POP_CK";
inline constexpr std::string_view first_pop_time = "1ST_POP_TIME";
inline constexpr std::string_view origin_group = "ORIGIN_GROUP";
inline constexpr std::string_view delay_level = "DELAY";
inline constexpr std::string_view timer_delay_seconds = "TIMER_DELAY_SEC";
inline constexpr std::string_view timer_delay_ms = "TIMER_DELAY_MS";
inline constexpr std::string_view timer_deliver_ms = "TIMER_DELIVER_MS";
inline constexpr std::string_view timer_due_ms = "TIMER_OUT_MS";
inline constexpr std::string_view timer_enqueue_ms = "TIMER_ENQUEUE_MS";
inline constexpr std::string_view timer_dequeue_ms = "TIMER_DEQUEUE_MS";
inline constexpr std::string_view timer_roll_times = "TIMER_ROLL_TIMES";
inline constexpr std::string_view recalled_key = "TIMER_DEL_UNIQKEY";
inline constexpr std::string_view real_topic = "REAL_TOPIC";
inline constexpr std::string_view real_queue_id = "REAL_QID";
inline constexpr std::string_view retry_topic = "RETRY_TOPIC";
inline constexpr std::string_view origin_message_id = "ORIGIN_MESSAGE_ID";
inline constexpr std::string_view transaction_prepared = "TRAN_MSG";
inline constexpr std::string_view producer_group = "PGROUP";
inline constexpr std::string_view transaction_id = "__transactionId__";
inline constexpr std::string_view transaction_checks = "TRANSACTION_CHECK_TIMES";
inline constexpr std::string_view check_immunity_seconds = "CHECK_IMMUNITY_TIME_IN_SECONDS";
}  // namespace property

struct Property {
  std::string_view name;
  std::string_view value;
};

/// A range of Property over a string that it does not own. The last separator may be missing.
/// Like RocketMQ, it skips a piece that lacks a name or a value.
class Properties {
 public:
  class Iterator {
   public:
    explicit Iterator(std::string_view text) : text_(text), separators_(text) { ++*this; }

    [[gnu::always_inline]] Iterator& operator++() {
      for (current_ = {}; current_.name.empty() && next_ < text_.size();) {
        const std::size_t start = next_;
        const std::size_t split = separators_.find(start);
        std::size_t end = split;
        while (end < text_.size() && text_[end] != property_separator)
          end = separators_.find(end + 1);
        next_ = end + 1;
        if (split + 1 >= end) continue;
        current_ = {{&text_[start], split - start}, {&text_[split + 1], end - split - 1}};
      }
      return *this;
    }
    Property operator*() const { return current_; }
    bool operator==(std::default_sentinel_t) const { return current_.name.empty(); }

   private:
    static constexpr auto is_separator = [](auto byte) {
      return byte == name_value_separator || byte == property_separator;
    };

    std::string_view text_;
    ByteFinder<decltype(is_separator)> separators_;
    std::size_t next_ = 0;
    Property current_;
  };

  explicit Properties(std::string_view text) : text_(text) {}

  Iterator begin() const { return Iterator(text_); }
  static std::default_sentinel_t end() { return {}; }

  /// The value of the last property with this name; empty if there is none.
  std::string_view find(std::string_view name) const;

 private:
  std::string_view text_;
};

/// What must go between `properties` and one more: a separator, or nothing.
std::string_view missing_separator(std::string_view properties);

void append_property(std::string& properties, std::string_view name, std::string_view value);

}  // namespace ramjet::protocol
