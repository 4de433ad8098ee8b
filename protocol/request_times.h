#pragma once

#include <map>

#include "protocol/codes.h"
#include "runtime/buckets.h"

namespace ramjet::protocol {

/// How long one kind of request has taken, from the start of the turn that read it to its answer.
struct RequestTimes {
  struct Outcome {
    ResponseCode code = ResponseCode::success;
    bool was_parked = false;
    bool is_one_way = false;

    auto operator<=>(const Outcome&) const = default;
  };

  Latencies& of(Outcome outcome) {
    if (outcome.code != ResponseCode::success || outcome.was_parked) return others[outcome];
    return outcome.is_one_way ? one_way_successes : successes;
  }

  /// Apart, so that counting a send allocates nothing.
  Latencies successes;
  Latencies one_way_successes;
  std::map<Outcome, Latencies> others;
};

using RequestTimeTable = std::map<std::pair<RequestCode, RequestTimes::Outcome>, Latencies>;

}  // namespace ramjet::protocol
