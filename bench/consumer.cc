#include "bench/consumer.h"

#include "bench/send_frames.h"
#include "bench/stamp.h"
#include "protocol/properties.h"
#include "protocol/text.h"

namespace ramjet::bench {

using namespace protocol;

Consumer::Consumer(const Workload& workload, unsigned group, std::uint64_t run,
                   Connection& connection, TurnClock& clock, Tally& tally)
    : workload_(workload),
      run_(run),
      connection_(connection),
      clock_(clock),
      tally_(tally),
      sent_body_(unstamped_body(workload.verify ? workload.size : 0)),
      pull_{.group = workload.group_name(group),
            .topic = workload.topic,
            .max_messages = 32,
            // Naming the subscription in each pull saves joining the group.
            .sys_flag =
                pull_flag::commit_offset | pull_flag::may_suspend | pull_flag::has_subscription,
            .suspend_timeout_ms = 15'000,
            .subscription = "*"},
      pop_{.group = workload.group,
           .topic = workload.topic,
           .max_messages = 32,
           .invisible_ms = workload.invisible.value_or(0s) / 1ms,
           .poll_ms = 15'000},
      ack_{.group = workload.group, .topic = workload.topic} {}

void Consumer::begin(std::int32_t queue, std::int64_t offset, std::string_view broker_name) {
  broker_name_ = broker_name;
  offsets_[queue] = offset;
  workload_.invisible ? pop(queue) : pull(queue, offset);
}

void Consumer::pull(std::int32_t queue, std::int64_t offset) {
  pull_.queue_id = queue;
  pull_.queue_offset = pull_.commit_offset = offsets_[queue] = offset;
  // A queue has one pull at a time, so its id can be the opaque.
  connection_.write_request(queue, false, pull_);
}

Result<void> Consumer::accept(const Frame& answer) {
  if (workload_.invisible) return accept_pop(answer);
  const Header& header = answer.header;
  const auto asked = offsets_.find(header.opaque);
  if (asked == offsets_.end()) {
    return fail(std::errc::bad_message, "an answer with opaque {} matches no pull", header.opaque);
  }
  switch (header.response_code()) {
    case ResponseCode::success:
      if (auto counted = count_records(answer.body, asked->first); !counted) {
        return counted;
      }
      break;
    case ResponseCode::pull_not_found:
    case ResponseCode::pull_retry_immediately:
      break;
    case ResponseCode::pull_offset_moved:
    case ResponseCode::system_busy:
      tally_.add_errors(1, header);
      break;
    default:
      // Asking again would only be refused again.
      return fail(header.response_code(), "a pull got code {}: {}", header.code, header.remark);
  }
  const auto next = parse_integer<std::int64_t>(header.find("nextBeginOffset"));
  pull(header.opaque, next.value_or(asked->second));
  return {};
}

Result<void> Consumer::verify(const RecordView& record, std::int32_t queue,
                              std::int64_t offset) const {
  const auto wrong = [&](std::string_view what) {
    return fail(std::errc::bad_message, "the message at offset {} of queue {} {}", offset, queue,
                what);
  };
  if (record.topic != workload_.topic || record.queue_id != queue ||
      record.queue_offset != offset) {
    return wrong("belongs elsewhere");
  }
  if (!record.crc_matches()) return wrong("fails its checksum");
  if (record.body.size() != sent_body_.size() ||
      !record.body.ends_with(std::string_view(sent_body_).substr(sizeof(Stamp)))) {
    return wrong("is not what a run with this --size sends");
  }
  return {};
}

Result<void> Consumer::count_records(std::string_view records, std::int32_t queue) {
  tally_.last_answer = clock_.time();
  while (!records.empty()) {
    const auto record = parse_record(records);
    if (!record) return pass_on(record, "a pull brought a damaged record");
    records.remove_prefix(record->bytes.size());
    if (auto noted = note(*record, queue); !noted) return noted;
    ++tally_.counts.messages;
  }
  return {};
}

Result<void> Consumer::note(const RecordView& record, std::int32_t queue) {
  if (workload_.verify) {
    if (auto verified = verify(record, queue, offsets_[queue]++); !verified) return verified;
  }
  const auto stamp = Stamp::of(record.body);
  if (!stamp || stamp->run != run_) return {};
  if (workload_.verify) fingerprint_.add(Properties(record.properties).find(property::unique_key));
  // The turn's reading may be a little old, which must not accuse the broker.
  const Instant time = tally_.last_answer < stamp->due ? now() : tally_.last_answer;
  if (time < stamp->due) {
    tally_.add_early(1, stamp->due - time);
  } else {
    tally_.latency.add(time - stamp->due);
  }
  return {};
}

}  // namespace ramjet::bench
