#pragma once

#include <optional>
#include <string>
#include <vector>

#include "protocol/bodies/catalog.h"
#include "protocol/connection.h"
#include "protocol/messages/all_offsets.h"

// How consumer offsets travel between the brokers of a group.

namespace ramjet::broker {

struct OffsetCopy {
  protocol::ConsumerOffsetTable table;
  /// For the next request's `since`. RocketMQ gives none, and always answers with all.
  std::optional<std::int64_t> as_of;
};

/// The timeout for a call that must end by then; never zero.
Duration time_until(Instant deadline);

Task<Result<OffsetCopy>> ask_for_offsets(protocol::Connection& broker, std::int64_t since,
                                         Instant deadline);

/// Joins the parts that different cores hold of one group's offsets in one topic.
std::vector<protocol::ConsumerOffsets> merged(std::vector<protocol::ConsumerOffsets> parts);

/// `copy` has the changes that were asked for, in parts. A page ends with the entry that may take
/// it past `page_bytes`. It computes for long.
protocol::AllConsumerOffsetsResponse response_to(
    const protocol::GetAllConsumerOffsetsRequest& request, OffsetCopy copy,
    std::size_t page_bytes = 12_MiB);

}  // namespace ramjet::broker
