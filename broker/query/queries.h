#pragma once

#include "broker/catalog/catalog.h"
#include "protocol/router.h"
#include "store/store.h"

namespace ramjet::broker {

/// Finds messages by key and by id, for all cores.
class Queries {
 public:
  Queries(const Options& /*options*/, Catalog& /*catalog*/, store::Store& /*store*/) {}

  void register_with(protocol::Router& /*router*/) {}

  /// For the catalog's core. Await stop() at the end, even if start() failed or never ran.
  Task<Result<void>> start() { co_return {}; }
  Task<Result<void>> stop() { co_return {}; }
};

}  // namespace ramjet::broker
