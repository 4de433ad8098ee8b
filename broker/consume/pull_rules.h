#pragma once

#include <optional>

#include "broker/catalog/view.h"
#include "broker/consume/scanner.h"
#include "broker/members/view.h"
#include "broker/options.h"
#include "protocol/messages/pull.h"

namespace ramjet::broker {

struct PullRefusal {
  Error error;
  std::optional<std::int32_t> forbidden_type;
};

/// Checks a pull against what this core knows, in RocketMQ's order. The scan has no deadline.
tl::expected<Scan, PullRefusal> plan_pull(const Options& options, const CatalogView& catalog,
                                          const MemberView& members,
                                          protocol::ConnectionId connection,
                                          const protocol::PullRequest& pull);

}  // namespace ramjet::broker
