#pragma once

#include <cstdint>

#include "broker/options.h"
#include "store/offline/stopped_store.h"

namespace ramjet::broker {

struct HandBackReport {
  /// If so, nothing was changed and the counts are not known.
  bool was_rocketmqs = false;
  /// What waits for RocketMQ to settle it.
  std::int64_t delayed_messages = 0;
  std::int64_t timers = 0;
  std::int64_t open_transactions = 0;
};

/// Makes the store of a Ramjet that has stopped, cleanly or not, one that RocketMQ can open. Until
/// the last step the store is still Ramjet's, with the same messages pending. The sizes of its
/// files come from the store, not from `options`. It is for the catalog's core.
Task<Result<HandBackReport>> hand_back(store::offline::StoppedStore stopped, Options options);

}  // namespace ramjet::broker
