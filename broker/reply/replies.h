#pragma once

#include "broker/catalog/catalog.h"
#include "broker/members/producers.h"
#include "protocol/server.h"
#include "store/store.h"

namespace ramjet::broker {

/// Hands the reply to a request back to the producer that waits for it.
class Replies {
 public:
  Replies(const Options& /*options*/, protocol::Host /*store_host*/, Catalog& /*catalog*/,
          Producers& /*producers*/, store::Store& /*store*/, protocol::Server& /*server*/) {}

  void register_with(protocol::Router& /*router*/, CoreId /*core*/) {}

  /// For the catalog's core, once the server has stopped.
  Task<void> stop() { co_return; }
};

}  // namespace ramjet::broker
