#pragma once

#include "protocol/messages/runtime_info.h"
#include "protocol/router.h"
#include "store/store.h"

namespace ramjet::broker {

/// Serves the broker's running figures, for all cores. It has only the keys that it measures.
class RuntimeInfo {
 public:
  explicit RuntimeInfo(store::Store& store) : store_(store) {}

  void register_with(protocol::Router& router) {
    router.add<protocol::GetRuntimeInfoRequest>(*this);
  }

  Task<Result<protocol::BodyResponse>> handle(protocol::GetRuntimeInfoRequest request);

 private:
  store::Store& store_;
  const std::int64_t boot_time_ms_ = wall_time_ms();
};

}  // namespace ramjet::broker
