#pragma once

#include "broker/catalog/catalog.h"
#include "broker/role/standing.h"
#include "protocol/messages/recall.h"
#include "protocol/router.h"
#include "store/store.h"

namespace ramjet::broker {

/// Serves recalls, for all cores. A recall is a timer too, due just before the one that it cancels.
/// As in RocketMQ, nothing checks that that one exists.
class Recalls {
 public:
  Recalls(const Options& options, protocol::Host store_host, Catalog& catalog, store::Store& store,
          const Standing& standing)
      : options_(options),
        store_host_(store_host),
        catalog_(catalog),
        store_(store),
        standing_(standing) {}

  void register_with(protocol::Router& router) { router.add<protocol::RecallRequest>(*this); }

  Task<Result<protocol::RecallResponse>> handle(protocol::RecallRequest request);

 private:
  const Options& options_;
  const protocol::Host store_host_;
  Catalog& catalog_;
  store::Store& store_;
  const Standing& standing_;
};

}  // namespace ramjet::broker
