#include "broker/admin/upkeep.h"

namespace ramjet::broker {

void Upkeep::register_with(protocol::Router& router) {
  route<protocol::GetConfigRequest, protocol::UpdateConfigRequest, protocol::ExpireLogRequest,
        protocol::CleanQueuesRequest, protocol::CleanTopicsRequest>(router);
}

Task<Result<protocol::ConfigResponse>> Upkeep::answer(protocol::GetConfigRequest /*request*/) {
  co_return settings_.describe();
}

Upkeep::Done Upkeep::answer(protocol::UpdateConfigRequest request) {
  const Semaphore::Permit alone = co_await changing_.acquire();
  const std::int32_t permission = options_.permission();
  const auto changed = co_await settings_.change(std::move(request.body));
  co_await catalog_.heed_options();
  if (options_.permission() != permission) registration_.tell_all_again();
  co_await registration_.settle();
  co_return changed.map([] { return protocol::Empty{}; });
}

Upkeep::Done Upkeep::answer(protocol::ExpireLogRequest /*request*/) {
  retention_.waive_hours();
  co_return protocol::Empty{};
}

}  // namespace ramjet::broker
