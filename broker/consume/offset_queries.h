#pragma once

#include <optional>
#include <string_view>

#include "broker/catalog/catalog.h"
#include "broker/offsets/consumer_offsets.h"
#include "broker/offsets/young_queues.h"
#include "protocol/messages/offsets.h"
#include "protocol/router.h"
#include "store/store.h"

namespace ramjet::broker {

/// Serves the requests about places in a queue, for all cores. An unknown queue is an empty one,
/// not an error, as in RocketMQ.
class OffsetQueries {
 public:
  OffsetQueries(Catalog& catalog, ConsumerOffsets& offsets, store::Store& store);

  void register_with(protocol::Router& router);

  Task<Result<protocol::OffsetResponse>> handle(protocol::QueryConsumerOffsetRequest request);
  Task<Result<void>> handle(const protocol::Caller& caller,
                            protocol::UpdateConsumerOffsetRequest request);
  Task<Result<protocol::OffsetResponse>> handle(protocol::GetMinOffsetRequest request);
  Task<Result<protocol::OffsetResponse>> handle(protocol::GetMaxOffsetRequest request);
  Task<Result<protocol::OffsetResponse>> handle(protocol::SearchOffsetRequest request);
  Task<Result<protocol::EarliestStoreTimeResponse>> handle(
      protocol::GetEarliestStoreTimeRequest request);
  Task<void> handle(const protocol::Caller& caller, protocol::GetAllConsumerOffsetsRequest request);

  struct Queue {
    store::QueueId id;
    store::QueueRange range;
  };

  Task<Queue> find_queue(const std::string& topic, std::int32_t index);

  /// The first message stored at or after the time, or else the queue's end.
  Task<Result<store::QueueOffset>> first_since(Queue queue, std::int64_t time_ms);

 private:
  Task<Result<store::QueueEntry>> entry_at(store::QueueId queue, store::QueueOffset offset);
  Task<Result<std::int64_t>> store_time_at(store::QueueId queue, store::QueueOffset offset);

  Catalog& catalog_;
  ConsumerOffsets& offsets_;
  store::Store& store_;
  const YoungQueues young_queues_;
};

}  // namespace ramjet::broker
