#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "broker/options.h"
#include "runtime/result.h"
#include "store/index/keys.h"

namespace ramjet::broker {

/// What the properties of a client's message mean to the broker. It points into them.
struct Inspection {
  store::index::KeyProperties keys;
  /// Chooses the queue.
  std::optional<std::int32_t> priority;
  /// Whether without_stale() has anything to remove.
  bool has_stale = false;

  /// 0 for none. It wins over a timer.
  std::int32_t delay_level = 0;
  /// The timer property that counts; empty if there is none, or if it has been honoured before.
  std::string_view timer_name;
  std::string_view timer_value;
  bool is_transactional = false;

  /// Whether it asks not to be delivered at once.
  bool is_held() const { return delay_level > 0 || !timer_name.empty() || is_transactional; }
};

Result<Inspection> inspect_properties(std::string_view properties);

/// Leaves out the broker's own properties, whether an earlier trip added them or the client forged
/// them, and a priority that does not apply.
std::string without_stale(std::string_view properties, const Inspection& inspection);

/// What the broker adds to each single message.
std::string added_properties(const Options& options);

}  // namespace ramjet::broker
