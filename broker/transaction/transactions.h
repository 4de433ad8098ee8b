#pragma once

#include "broker/role/standing.h"
#include "broker/transaction/coordinator.h"
#include "protocol/router.h"

namespace ramjet::broker {

/// Serves the requests that end a transaction or resume one that was set aside, for all cores.
class Transactions {
 public:
  Transactions(Catalog& catalog, store::Store& store, Coordinator& coordinator,
               const Standing& standing)
      : catalog_(catalog), store_(store), coordinator_(coordinator), standing_(standing) {}

  void register_with(protocol::Router& router);

  Task<Result<void>> handle(const protocol::Caller& caller,
                            protocol::EndTransactionRequest request);
  Task<Result<void>> handle(const protocol::Caller& caller, protocol::ResumeHalfRequest request);

 private:
  Catalog& catalog_;
  store::Store& store_;
  Coordinator& coordinator_;
  const Standing& standing_;
};

}  // namespace ramjet::broker
