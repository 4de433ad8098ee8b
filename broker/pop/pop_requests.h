#pragma once

#include <absl/container/flat_hash_set.h>

#include "broker/filter/filter.h"
#include "broker/pop/leasing.h"
#include "protocol/bodies/pop.h"
#include "protocol/messages/pop.h"
#include "protocol/router.h"

namespace ramjet::broker {

/// Serves one core's POP requests: all that is particular to the remoting protocol about them.
class PopRequests {
 public:
  PopRequests(const Options& options, pop::Leasing& leasing, store::LogReader& log, Meter& meter)
      : options_(options),
        leasing_(leasing),
        log_(log),
        meter_(meter),
        filters_(options.sql_filters) {}

  void register_with(protocol::Router& router);

  Task<void> handle(const protocol::Caller& caller, protocol::PopRequest request);
  Task<void> handle(const protocol::Caller& caller, protocol::PeekRequest request);
  Task<Result<protocol::NotificationResponse>> handle(const protocol::Caller& caller,
                                                      protocol::NotificationRequest request);
  Task<Result<protocol::PollingInfoResponse>> handle(const protocol::Caller&,
                                                     protocol::PollingInfoRequest request);
  Task<Result<void>> handle(protocol::AckRequest request);
  Task<Result<void>> handle(protocol::BatchAckRequest request);
  Task<Result<protocol::PopResponse>> handle(protocol::ChangeInvisibleTimeRequest request);

 private:
  struct Claim {
    pop::Key key;
    pop::Lease lease;
  };

  Result<pop::Ask> ask_from(const protocol::Caller& caller, protocol::PopRequest request,
                            pop::Errand errand);
  Task<Result<pop::Haul>> pop(const protocol::Caller& caller, const pop::Ask& ask);
  Task<void> send(const protocol::Caller& caller, const pop::Ask& ask, const pop::Haul& haul);
  Result<void> check_and_relabel(Buffer& records, const pop::Ask& ask, const pop::Haul& haul);
  Result<Claim> claim_from(protocol::AckRequest& request);

  const Options& options_;
  pop::Leasing& leasing_;
  store::LogReader& log_;
  Meter& meter_;
  FilterCompiler filters_;
  /// The connections that may have requests waiting on any core.
  absl::flat_hash_set<std::uint64_t> polling_;
};

}  // namespace ramjet::broker
