#include "broker/append/outcome.h"

namespace ramjet::broker {

using protocol::ResponseCode;

Task<Result<void>> append_all(store::Store& store, store::AppendBatch& batch) {
  co_await store.append(batch);
  for (const store::AppendBatch::Run& run : batch.runs()) {
    if (run.outcome != store::AppendBatch::Outcome::stored) co_return refusal_of(batch, run);
  }
  co_return {};
}

Failure refusal_of(const store::AppendBatch& batch, const store::AppendBatch::Run& run) {
  using Outcome = store::AppendBatch::Outcome;
  RAMJET_ASSERT(run.outcome != Outcome::stored);
  if (run.outcome == Outcome::topic_dropped) {
    return fail(ResponseCode::topic_not_exist, "the topic has just been deleted");
  }
  if (run.outcome == Outcome::larger_than_segment) return larger_than_segment(run.bytes);
  return fail(ResponseCode::service_not_available, "the store cannot be written: {}",
              batch.failure().message);
}

std::pair<ResponseCode, std::string_view> verdict_on(store::Shortfall shortfall) {
  switch (shortfall) {
    case store::Shortfall::none:
      return {ResponseCode::success, {}};
    case store::Shortfall::no_replica:
      return {ResponseCode::slave_not_available,
              "it is stored, but too few slaves are in sync to copy it"};
    case store::Shortfall::timeout:
      return {ResponseCode::flush_slave_timeout,
              "it is stored, but too few slaves have copied it within replication.timeout"};
  }
}

Failure larger_than_segment(std::size_t bytes) {
  return fail(ResponseCode::message_illegal,
              "{} bytes do not fit in one segment of the log (store.segment_size)", bytes);
}

}  // namespace ramjet::broker
