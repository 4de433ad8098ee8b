#include "tests/simulation/model.h"

#include "protocol/properties.h"

namespace ramjet::simulation {

Result<LogOffset> Model::enter(const store::AppendBatch& batch) {
  LogOffset acknowledged_end = 0;
  for (const store::AppendBatch::Run& run : batch.runs()) {
    const bool is_stored = run.outcome == store::AppendBatch::Outcome::stored;
    std::string_view rest = batch.bytes().substr(run.first_byte);
    QueueOffset queue_offset = run.queue_offset;
    LogOffset log_offset = run.log_offset;
    for (const auto& [size, tag_code] : batch.records_of(run)) {
      const protocol::RecordView view = protocol::parse_record(rest).value();
      // The writer stamps a record as it places it, and that may be all that comes of it.
      if (!is_stored && view.store_time_ms == 0) break;
      if (view.log_offset != log_offset || view.queue_offset != queue_offset) {
        return violation("the record at {} is not where its producer was told", view.log_offset);
      }
      const bool is_delayed = view.topic == store::level_topic;
      Record record{
          .queue = {std::string(view.topic), view.queue_id},
          .queue_offset = queue_offset++,
          .entry = {log_offset, size, is_delayed ? view.store_time_ms + level_delay_ms : tag_code},
          .bytes = std::string(view.bytes),
          .settles = run.settles,
          .decision = run.decision,
          .dropped_topic = std::string(
              protocol::Properties(view.properties).find(store::dropped_topic_property))};
      if (!log_.emplace(log_offset, std::move(record)).second) {
        return violation("two records were placed at {}", log_offset);
      }
      rest.remove_prefix(size);
      log_offset += size;
    }
    if (is_stored) acknowledged_end = log_offset;
  }
  return acknowledged_end;
}

Result<void> Model::recover_to(LogOffset start, LogOffset end, std::int64_t segment_size) {
  if (start < earliest_start_ || start > latest_start_) {
    return violation("the log starts at {}, not in {} to {}", start, earliest_start_,
                     latest_start_);
  }
  if (end < promised_end()) {
    return violation("the log ends at {}, but was promised up to {}", end, promised_end());
  }
  for (auto cut = log_.lower_bound(end); cut != log_.end(); cut = log_.erase(cut)) {
    cut_records_.emplace(cut->first, std::move(cut->second.bytes));
  }
  const LogOffset last_end = log_.empty() ? 0 : end_of(log_.rbegin()->second.entry);
  const LogOffset after_blank = last_end - last_end % segment_size + segment_size;
  if (end != last_end && end != after_blank) {
    return violation("the log ends at {}, but its last record at {}", end, last_end);
  }
  promise_durable(end);
  return {};
}

Result<Model::Queues> Model::queues() const {
  Queues queues;
  for (const auto& [log_offset, record] : log_) {
    std::vector<QueueEntry>& entries = queues[record.queue];
    if (record.queue_offset != std::ssize(entries)) {
      return violation("the record at {} got offset {} of {}, and not {}", log_offset,
                       record.queue_offset, record.queue.name(), entries.size());
    }
    entries.push_back(record.entry);
    if (record.settles != 0) {
      queues[{std::string(store::decision_topic), static_cast<std::int32_t>(record.decision)}]
          .push_back({log_offset, record.entry.size, record.settles});
    }
    if (record.dropped_topic.empty()) continue;
    std::erase_if(queues,
                  [&](const auto& queue) { return queue.first.topic == record.dropped_topic; });
  }
  return queues;
}

Result<void> Model::check_record(const QueueEntry& entry, std::string_view bytes) const {
  const auto found = log_.find(entry.log_offset);
  if (found != log_.end() && found->second.bytes == bytes) return {};
  return violation("the record served from {} was never put there", entry.log_offset);
}

}  // namespace ramjet::simulation
