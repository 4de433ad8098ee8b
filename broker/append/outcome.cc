#include "broker/append/outcome.h"

#include "protocol/codes.h"

namespace ramjet::broker {

using protocol::ResponseCode;

Failure refusal_of(const store::AppendBatch& batch, const store::AppendBatch::Run& run) {
  using enum store::AppendBatch::Outcome;
  RAMJET_ASSERT(run.outcome != stored);
  if (run.outcome == topic_dropped) {
    return fail(ResponseCode::topic_not_exist, "the topic has just been deleted");
  }
  if (run.outcome == larger_than_segment) {
    return fail(ResponseCode::message_illegal,
                "{} bytes do not fit in one segment of the log (store.segment_size)", run.bytes);
  }
  return fail(ResponseCode::service_not_available, "the store cannot be written: {}",
              batch.failure().message);
}

}  // namespace ramjet::broker
