#include "broker/append/outcome.h"

#include "protocol/codes.h"

namespace ramjet::broker {

using protocol::ResponseCode;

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

Failure larger_than_segment(std::size_t bytes) {
  return fail(ResponseCode::message_illegal,
              "{} bytes do not fit in one segment of the log (store.segment_size)", bytes);
}

}  // namespace ramjet::broker
