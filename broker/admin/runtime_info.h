#pragma once

#include "broker/admin/desk.h"
#include "broker/survey/gauges.h"
#include "broker/survey/rates.h"
#include "protocol/messages/admin.h"
#include "protocol/messages/runtime_info.h"

namespace ramjet::broker {

/// Serves the broker's running figures, in the forms that RocketMQ's tools read.
class RuntimeInfo : public Desk<RuntimeInfo> {
 public:
  RuntimeInfo(const Options& options, const Gauges& gauges, Rates& rates)
      : options_(options), gauges_(gauges), rates_(rates) {}

  void register_with(protocol::Router& router);

  Answer answer(protocol::GetRuntimeInfoRequest request);
  Answer answer(protocol::GetRatesRequest request);
  Answer answer(protocol::GetHaStatusRequest request);

 private:
  const Options& options_;
  const Gauges& gauges_;
  Rates& rates_;
};

}  // namespace ramjet::broker
