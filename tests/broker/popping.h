#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "protocol/bodies/pop.h"
#include "protocol/bodies/reports.h"
#include "protocol/messages/pop.h"
#include "tests/broker/held.h"

// A POP consumer, which makes receipts as the Java client does.

namespace ramjet::test {

struct Popped {
  std::string body;
  std::int32_t attempts_before = 0;
  protocol::AckRequest ack;
};

inline constexpr std::int64_t an_hour_ms = 3'600'000;

/// From all queues, at once.
protocol::PopRequest popping(const Peer& peer, std::int64_t invisible_ms = an_hour_ms,
                             std::int32_t max_messages = 32);

/// Requires success, or that nothing was found.
std::vector<Popped> popped_from(const Peer& peer, const protocol::Reply& reply);
std::vector<Popped> pop(Peer& peer, const protocol::PopRequest& request);
/// Waits for at least one.
std::vector<Popped> await_pop(Peer& peer, protocol::PopRequest request);

/// Starts a pop that may wait, and waits until it does. Yields its opaque.
std::int32_t park_pop(Peer& peer, protocol::PopRequest request);
std::int32_t waiting_pops(Peer& peer, std::int32_t queue_id = -1);

/// Yields the message with its new receipt.
Popped change(Peer& peer, Popped message, std::int64_t invisible_ms, bool suspends = false);

/// Sorted.
Strings bodies_of(const std::vector<Popped>& messages);
protocol::GroupReport report_on_group(Peer& peer);

}  // namespace ramjet::test
