#pragma once

#include <cstdint>
#include <optional>

#include "broker/append/draft.h"
#include "broker/append/half_quota.h"
#include "broker/append/properties.h"
#include "broker/options.h"
#include "protocol/messages/send.h"

namespace ramjet::broker {

/// Turns a message that asks not to be delivered at once into a record of the internal topic where
/// it is to wait. For one core.
class Holding {
 public:
  Holding(const Options& options, const CatalogView& catalog, const HalfQuota& quota)
      : options_(options), catalog_(catalog), quota_(quota) {}

  /// Yields the due time if it has set a timer. One that is due already leaves the message plain.
  Result<std::optional<std::int64_t>> apply(Draft& message, const Inspection& asked,
                                            const protocol::SendRequest& send) const;

 private:
  Result<void> hold_as_half(Draft& message, const Inspection& asked) const;
  Result<std::int64_t> due_time_of(const Inspection& asked, std::int64_t now_ms) const;

  const Options& options_;
  const CatalogView& catalog_;
  const HalfQuota& quota_;
};

/// A level beyond the last is the last.
void hold_for_level(Draft& message, std::int64_t level, const Options& options,
                    const CatalogView& catalog);

}  // namespace ramjet::broker
