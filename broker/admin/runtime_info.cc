#include "broker/admin/runtime_info.h"

#include "protocol/bodies/routes.h"

namespace ramjet::broker {

Task<Result<protocol::BodyResponse>> RuntimeInfo::handle(
    protocol::GetRuntimeInfoRequest /*request*/) {
  const store::Statistics store = co_await store_.statistics();
  co_return protocol::BodyResponse{to_json(protocol::KeyValues{{
      {"bootTimestamp", std::to_string(boot_time_ms_)},
      {"brokerActive", "true"},
      {"brokerVersion", std::to_string(protocol::our_version)},
      {"brokerVersionDesc", "V5_5_0"},
      {"commitLogMaxOffset", std::to_string(store_.confirmed_end())},
      {"commitLogMinOffset", std::to_string(store_.log_start())},
      {"ramjetLogEnd", std::to_string(store.log_end)},
      {"ramjetSyncedOffset", std::to_string(store.synced_end)},
      {std::string(protocol::writer_busy_micros_key), std::to_string(store.writer_busy_time / 1us)},
  }})};
}

}  // namespace ramjet::broker
