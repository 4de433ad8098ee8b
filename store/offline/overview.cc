#include "store/offline/overview.h"

#include <algorithm>

#include "store/log_scanner.h"
#include "store/offline/queue_search.h"
#include "store/probe.h"
#include "store/queueing.h"
#include "store/survey.h"

namespace ramjet::store::offline {
namespace {

/// Both yield a record's start from which on the log has more to say.
LogOffset read_checkpoint(const Checkpoint& checkpoint, Overview& overview) {
  if (checkpoint.last_store_time_ms > 0) overview.newest_time_ms = checkpoint.last_store_time_ms;
  for (const auto& [name, queues] : checkpoint.topics) {
    for (std::int32_t index = 0; index < std::ssize(queues); ++index) {
      if (queues[index].range.max > 0) overview.queues[name][index] = queues[index].range;
    }
  }
  return checkpoint.log_end;
}

Task<Result<LogOffset>> read_queue_files(const StoppedStore& store, Overview& overview) {
  const auto survey = co_await survey_queues(store.disk, store.layout, false);
  if (!survey) co_return pass_on(survey);
  const LogOffset log_start = store.last_run.log_start();
  std::vector<LogOffset> places = store.last_run.segments;
  for (const auto& [name, queues] : *survey) {
    for (const auto& [index, queue] : queues) {
      if (!queue.last) continue;
      QueueFiles files(store.disk, store.layout, name, index);
      const QueueOffset end = queue.last->offset + 1;
      overview.queues[name][index] = {co_await oldest_offset(store.disk, files, log_start, end),
                                      end};
      if (store.last_run.stopped_cleanly) places.push_back(queue.last->entry.log_offset);
    }
  }

  std::ranges::sort(places, std::greater());
  for (const LogOffset place : places) {
    const auto record = co_await probe_record(store.disk, store.layout, place);
    if (record && *record && (*record)->is_sound) co_return place;
  }
  co_return log_start;
}

void take(const protocol::RecordView& record, Overview& overview) {
  overview.newest_time_ms = std::max(overview.newest_time_ms.value_or(0), record.store_time_ms);
  if (const auto topic = topic_dropped_by(record); !topic.empty()) {
    overview.queues.erase(std::string(topic));
  }
  if (!is_queued(record) || record.queue_offset >= queue_offset_limit) return;
  auto& queues = overview.queues[std::string(record.topic)];
  QueueRange& range =
      queues.try_emplace(record.queue_id, QueueRange{.min = record.queue_offset}).first->second;
  range.max = std::max(range.max, record.queue_offset + 1);
}

}  // namespace

Task<Result<Overview>> overview_of(const StoppedStore& store, Observer& observer) {
  const LastRun& last_run = store.last_run;
  Overview overview;
  const auto start = last_run.checkpoint ? read_checkpoint(*last_run.checkpoint, overview)
                                         : co_await read_queue_files(store, overview);
  if (!start) co_return pass_on(start);

  LogScanner head(store.disk, store.layout, last_run.log_start());
  const auto oldest = co_await head.next();
  if (oldest && *oldest) overview.oldest_time_ms = (*oldest)->store_time_ms;

  const LogOffset limit =
      store.layout.segment_end(last_run.segments.empty() ? *start : last_run.segments.back());
  LogScanner tail(store.disk, store.layout, *start);
  for (std::uint64_t count = 0;; ++count) {
    if (count % 1024 == 0) observer.advanced(tail.position() - *start, limit - *start);
    const auto record = co_await tail.next();
    if (!record) co_return pass_on(record);
    if (!record->has_value()) break;
    take(**record, overview);
  }
  overview.log_end = tail.position();
  overview.flaw_at_end = tail.flaw();
  co_return std::move(overview);
}

}  // namespace ramjet::store::offline
