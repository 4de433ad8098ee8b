#pragma once

#include "broker/catalog/catalog.h"
#include "broker/members/members.h"
#include "protocol/messages/admin.h"
#include "protocol/server.h"

namespace ramjet::broker {

/// Passes a tool's request on to one consumer, and its answer back. For all cores.
class Relays {
 public:
  Relays(const Options& options, Catalog& catalog, Members& members, store::Store& store,
         protocol::Server& server)
      : options_(options), catalog_(catalog), members_(members), store_(store), server_(server) {}

  void register_with(protocol::Router& router);

  Task<Result<protocol::BodyResponse>> handle(protocol::GetRunningInfoRequest request);
  Task<Result<protocol::BodyResponse>> handle(const protocol::Caller& caller,
                                              protocol::ConsumeDirectlyRequest request);

 private:
  template <typename Request>
  Task<Result<protocol::BodyResponse>> relay(Request request);

  const Options& options_;
  Catalog& catalog_;
  Members& members_;
  store::Store& store_;
  protocol::Server& server_;
};

}  // namespace ramjet::broker
