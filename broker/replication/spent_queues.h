#pragma once

#include <vector>

#include "broker/role/copyable.h"
#include "protocol/messages/replication.h"
#include "protocol/router.h"
#include "store/store.h"

namespace ramjet::broker {

/// Tells a new replica where the queues end whose messages have all expired. Without that it would
/// give their offsets out again once it was master. RocketMQ has no such request.
class SpentQueues final : public Copyable {
 public:
  explicit SpentQueues(store::Store& store) : store_(store) {}

  void register_with(protocol::Router& router) {
    router.add<protocol::GetSpentQueuesRequest>(*this);
  }

  /// For any core. The answer is a list of an i16 length, a topic, an i32 index and an i64 end.
  Task<Result<protocol::BodyResponse>> handle(protocol::GetSpentQueuesRequest request);

  Task<Result<void>> fetch(const Source& master) override;
  Task<Result<void>> adopt() override;

 private:
  store::Store& store_;
  std::vector<store::SpentQueue> fetched_;
};

}  // namespace ramjet::broker
