#pragma once

#include "broker/catalog/catalog.h"
#include "broker/members/producers.h"
#include "broker/reply/courier.h"
#include "broker/role/standing.h"
#include "protocol/server.h"
#include "store/store.h"

namespace ramjet::broker {

/// Hands the reply to a request back to the producer that waits for it, and meanwhile stores it.
/// The replier hears of success only once both are done.
class Replies {
 public:
  Replies(const Options& options, const Standing& standing, protocol::Host store_host,
          Catalog& catalog, Producers& producers, store::Store& store, protocol::Server& server);
  ~Replies();

  void register_with(protocol::Router& router, CoreId core);

  /// For the catalog's core, once the server has stopped.
  Task<void> stop();

 private:
  class Desk;

  const Options& options_;
  const Standing& standing_;
  const protocol::Host store_host_;
  Catalog& catalog_;
  Producers& producers_;
  store::Store& store_;
  PerCore<Courier> couriers_;
  PerCore<Desk> desks_;
};

}  // namespace ramjet::broker
