#pragma once

#include <cstdint>
#include <string>
#include <utility>

#include "broker/filter/filter.h"
#include "runtime/clock.h"
#include "runtime/core.h"

namespace ramjet::broker::pop {

/// Names a client's connection.
using Patron = std::pair<CoreId, std::uint64_t>;

/// A pop takes what it finds. A peek or a notification only looks: it leases nothing, and moves no
/// offset.
enum class Errand : std::uint8_t { take, look };

/// What a consumer asks for.
struct Ask {
  static constexpr std::int32_t most_messages = 32;

  Errand errand = Errand::take;
  std::string group;
  std::string topic;
  /// Negative for all.
  std::int32_t queue_index = -1;
  std::int32_t max_messages = 1;
  std::int64_t invisible_ms = 0;
  /// Where a new group begins, unless the queue is young.
  bool starts_at_end = false;
  Filter filter;
  bool is_ordered = false;
  std::string attempt_id;

  /// If there is nothing, it waits until then.
  Instant deadline;
  Patron patron;
};

}  // namespace ramjet::broker::pop
