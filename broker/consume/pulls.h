#pragma once

#include <absl/container/flat_hash_set.h>

#include "broker/catalog/catalog.h"
#include "broker/consume/pull_rules.h"
#include "broker/consume/scanner.h"
#include "broker/consume/sieve.h"
#include "broker/members/members.h"
#include "broker/offsets/consumer_offsets.h"
#include "broker/traffic/meter.h"
#include "protocol/router.h"

namespace ramjet::broker {

/// Serves one core's pulls. The queue's core chooses the entries, and this one fetches the bytes.
class Pulls {
 public:
  Pulls(const Options& options, Catalog& catalog, Members& members, ConsumerOffsets& offsets,
        PerCore<Scanner>& scanners, FilterCompiler& filters, store::Store& store, Meter& meter,
        CoreId core)
      : options_(options),
        catalog_(catalog),
        members_(members),
        offsets_(offsets),
        scanners_(scanners),
        filters_(filters),
        store_(store),
        meter_(meter),
        log_(store.reader(core)),
        sieve_(log_) {}

  void register_with(protocol::Router& router);

  Task<void> handle(const protocol::Caller& caller, protocol::PullRequest pull);

 private:
  /// Answers the caller itself if it yields nothing.
  std::optional<PullPlan> plan(const protocol::Caller& caller, const protocol::PullRequest& pull);
  void allow_to_wait(Scan& scan, const protocol::Caller& caller, const protocol::PullRequest& pull);
  [[clang::coro_wrapper]] Task<Result<Findings>> find(const protocol::Caller& caller,
                                                      const protocol::PullRequest& pull,
                                                      const PullPlan& planned);
  Task<Result<Findings>> find_by_sql(const protocol::Caller& caller,
                                     const protocol::PullRequest& pull, const PullPlan& planned);
  Task<void> answer(const protocol::Caller& caller, const protocol::PullRequest& pull,
                    store::QueueId queue, Findings& findings);
  Task<void> answer_unreadable(const protocol::Caller& caller, const protocol::PullRequest& pull,
                               store::QueueId queue, store::QueueOffset offset, Error cause);

  const Options& options_;
  Catalog& catalog_;
  Members& members_;
  ConsumerOffsets& offsets_;
  PerCore<Scanner>& scanners_;
  FilterCompiler& filters_;
  store::Store& store_;
  Meter& meter_;
  store::LogReader& log_;
  Sieve sieve_;
  /// The connections that may have pulls parked on any core.
  absl::flat_hash_set<std::uint64_t> polling_;
};

}  // namespace ramjet::broker
