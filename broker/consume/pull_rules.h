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

struct PullPlan {
  Scan scan;
  /// What the scan finds must pass this too, if there is one.
  std::shared_ptr<const sql::Program> sql;
};

Failure no_such_read_queue(const Topic& topic, std::int32_t queue_id);

/// Checks a pull against what this core knows, in RocketMQ's order. The scan has no deadline.
tl::expected<PullPlan, PullRefusal> plan_pull(const Options& options, const CatalogView& catalog,
                                              const MemberView& members, FilterCompiler& filters,
                                              protocol::ConnectionId connection,
                                              const protocol::PullRequest& pull);

}  // namespace ramjet::broker
