#include "bench/producer.h"

#include <charconv>
#include <numeric>

#include "protocol/text.h"

namespace ramjet::bench {

Producer::Producer(const Workload& workload, unsigned number, protocol::Connection& connection,
                   SendFrames& frames, TurnClock& clock, Tally& tally)
    : workload_(workload),
      number_(number),
      connection_(connection),
      frames_(frames),
      clock_(clock),
      tally_(tally),
      due_by_slot_(workload.window),
      free_slots_(workload.window) {
  std::iota(free_slots_.rbegin(), free_slots_.rend(), 0);
}

void Producer::start(Instant start) {
  schedule_.emplace(workload_, number_, start);
  send_what_is_due();
}

bool Producer::is_done() {
  return schedule_ && unanswered() == 0 && !schedule_->includes(requests_, clock_.time());
}

void Producer::send_what_is_due() {
  const Instant time = clock_.time();
  const std::size_t first_queue = number_ * workload_.queues / workload_.connections;
  while (!free_slots_.empty() && schedule_->includes(requests_, time)) {
    const Instant due = schedule_->due(requests_).value_or(time);
    if (due > time) return next_due_.arm_at(due);

    const std::int32_t slot = free_slots_.back();
    free_slots_.pop_back();
    due_by_slot_[slot] = due;
    const SendFrames::Send send{.opaque = SendFrames::first_opaque + slot,
                                .queue = (first_queue + requests_) % workload_.queues,
                                .due = due};
    connection_.write_request([&](Buffer& out) { frames_.append(out, send); });
    ++requests_;
  }
}

Result<void> Producer::accept(const protocol::Frame& answer) {
  const std::size_t slot = std::int64_t{answer.header.opaque} - SendFrames::first_opaque;
  if (slot >= due_by_slot_.size() || !due_by_slot_[slot]) {
    return fail(std::errc::bad_message, "an answer with opaque {} matches no send",
                answer.header.opaque);
  }
  const Instant due = *std::exchange(due_by_slot_[slot], std::nullopt);
  free_slots_.push_back(static_cast<std::int32_t>(slot));

  tally_.last_answer = clock_.time();
  if (answer.header.response_code() == protocol::ResponseCode::success) {
    tally_.counts.messages += workload_.batch;
    tally_.latency.add(tally_.last_answer - due, workload_.batch);
    if (workload_.transactions) {
      if (auto committed = commit(answer.header); !committed) return committed;
    }
  } else {
    tally_.add_errors(workload_.batch, answer.header);
  }
  if (!next_due_.armed()) send_what_is_due();
  return {};
}

Result<void> Producer::commit(const protocol::Header& acknowledgement) {
  // The half's log offset ends its id, in hexadecimal.
  const std::string_view id = acknowledgement.find("msgId");
  const auto queue_offset =
      protocol::parse_integer<std::int64_t>(acknowledgement.find("queueOffset"));
  if (!queue_offset || id.size() < protocol::offset_message_id_bytes ||
      std::from_chars(id.end() - 16, id.end(), commit_.log_offset, 16).ptr != id.end()) {
    return fail(std::errc::bad_message, "the answer to a half does not say where it is");
  }
  commit_.queue_offset = *queue_offset;
  commit_.message_id = acknowledgement.find("transactionId");
  // Connection::send_one_way() would drop it when the broker is behind in reading.
  connection_.write_request(0, true, commit_);
  return {};
}

}  // namespace ramjet::bench
