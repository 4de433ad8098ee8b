#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "runtime/result.h"

namespace ramjet::broker {

/// What a message's properties mean to the broker. It points into them.
struct Inspection {
  std::string_view tag;
  std::string_view unique_key;
  /// Chooses the queue.
  std::optional<std::int32_t> priority;
  /// Whether without_stale() has anything to remove.
  bool has_stale = false;
};

/// Refuses a message that asks for a delivery that Ramjet cannot give: it must never be delivered
/// as a plain one.
Result<Inspection> inspect_properties(std::string_view properties);

/// Leaves out what an earlier trip through a broker added, and a priority that does not apply.
std::string without_stale(std::string_view properties, const Inspection& inspection);

Failure transactions_not_supported();

}  // namespace ramjet::broker
