// A consumer under Workload::invisible.

#include "bench/consumer.h"
#include "protocol/bodies/pop.h"
#include "protocol/codec.h"
#include "protocol/properties.h"
#include "protocol/record.h"
#include "protocol/text.h"

namespace ramjet::bench {

using namespace protocol;

/// A queue's pop has twice its id as the opaque, and its acknowledgements one more.
void Consumer::pop(std::int32_t queue) {
  pop_.queue_id = queue;
  pop_.born_time_ms = wall_time_ms();
  connection_.write_request(2 * queue, false, pop_);
}

Result<void> Consumer::accept_pop(const Frame& answer) {
  const Header& header = answer.header;
  const std::int32_t queue = header.opaque / 2;
  const ResponseCode code = header.response_code();
  const bool is_ack = header.opaque % 2 == 1;
  if (code == ResponseCode::system_busy) {
    tally_.add_errors(1, header);
  } else if (code != ResponseCode::success && code != ResponseCode::polling_timeout) {
    return fail(code, "{} got code {}: {}", is_ack ? "an acknowledgement" : "a pop", header.code,
                header.remark);
  } else if (is_ack) {
    ++tally_.counts.messages;
    tally_.last_answer = clock_.time();
  } else if (code == ResponseCode::success) {
    if (auto taken = acknowledge_all(answer, queue); !taken) return taken;
  }
  if (is_ack) --unanswered_acks_[queue];
  if (unanswered_acks_[queue] == 0) pop(queue);
  return {};
}

Result<void> Consumer::acknowledge_all(const Frame& answer, std::int32_t queue) {
  const auto response = decode<PopResponse>(answer);
  if (!response) return pass_on(response);
  // RocketMQ's start may be before the first message.
  const std::string_view starts = response->starts;
  PopReceipt receipt{
      .start = parse_integer<std::int64_t>(starts.substr(starts.rfind(' ') + 1)).value_or(0),
      .pop_time_ms = response->pop_time_ms,
      .invisible_ms = response->invisible_ms,
      .revive_queue = response->revive_queue,
      .broker_name = broker_name_,
      .queue_id = queue};
  tally_.last_answer = clock_.time();
  for (std::string_view rest = answer.body; !rest.empty();) {
    const auto record = parse_record(rest);
    if (!record) return pass_on(record, "a pop brought a damaged record");
    rest.remove_prefix(record->bytes.size());
    if (!Properties(record->properties).find(property::pop_checkpoint).empty()) {
      return fail(std::errc::timed_out,
                  "a lease has expired: use a longer --pop, or a new --group");
    }
    if (auto noted = note(*record, queue); !noted) return noted;
    if (workload_.keeps_leases) {
      ++tally_.counts.messages;
      continue;
    }
    ack_.queue_id = queue;
    receipt.offset = ack_.offset = record->queue_offset;
    ack_.receipt = receipt.text();
    connection_.write_request(2 * queue + 1, false, ack_);
    ++unanswered_acks_[queue];
  }
  return {};
}

}  // namespace ramjet::bench
