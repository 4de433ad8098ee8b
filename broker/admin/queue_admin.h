#pragma once

#include "broker/admin/desk.h"
#include "broker/role/standing.h"
#include "broker/survey/rates.h"
#include "broker/survey/surveyor.h"
#include "protocol/messages/admin.h"

namespace ramjet::broker {

/// Serves the requests about one topic's queues: their ends, entries, times and offsets.
class QueueAdmin : public Desk<QueueAdmin> {
 public:
  QueueAdmin(const Options& options, const Standing& standing, Catalog& catalog,
             ConsumerOffsets& offsets, store::Store& store, Surveyor& surveyor, Rates& rates)
      : options_(options),
        standing_(standing),
        catalog_(catalog),
        offsets_(offsets),
        store_(store),
        surveyor_(surveyor),
        rates_(rates) {}

  void register_with(protocol::Router& router);

  Answer answer(protocol::GetTopicStatsRequest request);
  Answer answer(protocol::GetTimeSpansRequest request);
  Answer answer(protocol::GetQueueEntriesRequest request);
  Answer answer(protocol::GetCorrectionRequest request);
  Task<Result<protocol::Empty>> answer(protocol::CloneOffsetsRequest request);

 private:
  const Options& options_;
  const Standing& standing_;
  Catalog& catalog_;
  ConsumerOffsets& offsets_;
  store::Store& store_;
  Surveyor& surveyor_;
  Rates& rates_;
};

}  // namespace ramjet::broker
