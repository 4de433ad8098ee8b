#include "store/rebuild.h"

#include <algorithm>

#include "runtime/log.h"
#include "runtime/state_file.h"
#include "store/chores.h"
#include "store/filler.h"
#include "store/framing.h"
#include "store/holding.h"
#include "store/log_scanner.h"
#include "store/probe.h"
#include "store/queue_rewriter.h"
#include "store/queueing.h"
#include "store/record_check.h"
#include "store/survey.h"

namespace ramjet::store {
namespace {

constexpr Duration report_interval = 5s;

class Rebuild {
 public:
  Rebuild(Disk& disk, const Layout& layout, const Options& options, const LastRun& last_run)
      : disk_(disk),
        layout_(layout),
        last_run_(last_run),
        limit_(last_run.limit_for(options)),
        follows_(options.follows),
        rewriter_(disk, layout, options.delay_levels) {}

  Task<Result<Checkpoint>> run() {
    auto done = co_await prepare();
    if (done) done = co_await scan();
    if (done && result_.log_end < limit_) done = co_await check_end();
    if (done) done = co_await finish_queues();
    if (!done) co_return pass_on(done);
    if (!flaw_.empty())
      log::warn("the log ends at {}: {}", layout_.place_of(result_.log_end), flaw_);
    co_return std::move(result_);
  }

 private:
  Task<Result<void>> prepare();

  Task<Result<void>> scan();
  bool take(const protocol::RecordView& record);
  QueueRewrite* queue_of(const protocol::RecordView& record);
  std::string_view flaw_in_order(const protocol::RecordView& record, const QueueRewrite& queue);
  void report_progress(LogOffset position);

  Task<Result<void>> check_end();
  Task<Result<bool>> has_sound_record_among(std::vector<LogOffset> offsets);

  Task<Result<void>> finish_queues();
  void leave_out_deleted_queues();
  void restore_known_ends();
  bool was_dropped_after(std::string_view topic, LogOffset place) const;
  Task<Result<void>> remove_empty_queues();
  using Chore = std::pair<QueueRewrite*, QueueState*>;
  static Task<Result<void>> finish(Chore chore, Disk& disk);

  Disk& disk_;
  const Layout& layout_;
  const LastRun& last_run_;
  const LogOffset limit_;
  const bool follows_;
  QueueRewriter rewriter_;
  Survey survey_;
  Checkpoint result_{.segment_size = layout_.segment_size(),
                     .entries_per_queue_file = layout_.entries_per_queue_file(),
                     .log_start = last_run_.log_start()};

  /// What is wrong at the log's end, if anything is there.
  std::string flaw_;
  /// Where each topic was last dropped.
  std::map<std::string, LogOffset, std::less<>> drops_;
  /// Topics that RocketMQ deleted and created again, and the first message of each since.
  std::map<std::string, LogOffset, std::less<>> rebirths_;
  /// By its end, the start of each stretch of fillers.
  std::map<LogOffset, LogOffset> filled_;
  Instant next_report_ = now() + report_interval;
  log::Throttle warnings_;
};

Task<Result<void>> Rebuild::prepare() {
  auto survey = co_await survey_queues(disk_, layout_, last_run_.rocketmq.has_value());
  if (!survey) co_return pass_on(survey);
  survey_ = std::move(*survey);
  if (last_run_.segments.empty() && !survey_.empty() && !last_run_.checkpoint) {
    co_return fail(std::errc::no_such_file_or_directory,
                   "the store in {} has queues, but {} has no segment", layout_.root(),
                   layout_.log_directory());
  }
  if (last_run_.rocketmq) {
    log::info("taking over RocketMQ's store in {}", layout_.root());
  } else if (!last_run_.segments.empty()) {
    log::warn("rebuilding all queues in {} from the log", layout_.root());
  }

  for (const std::string& path : {layout_.log_directory(), layout_.queues_directory(),
                                  layout_.config_directory(), layout_.own_directory()}) {
    if (auto made = co_await disk_.make_directories(path); !made) co_return made;
  }
  if (!last_run_.rocketmq) co_return {};
  // RocketMQ may have been killed with anything unsynced. If a sync of that has failed since, the
  // cache shows what the disk lacks.
  for (const LogOffset start : last_run_.segments) {
    const auto segment = co_await disk_.open(layout_.segment_file(start), OpenMode::read);
    if (!segment) co_return pass_on(segment);
    auto done = co_await (*segment)->sync();
    if (done && !last_run_.stopped_cleanly) done = co_await (*segment)->drop_cache_from(0);
    if (!done) co_return done;
  }
  co_return {};
}

Task<Result<void>> Rebuild::scan() {
  for (const Decision kind : {Decision::release, Decision::transaction}) {
    rewriter_.include(decision_topic, static_cast<std::int32_t>(kind));
  }
  LogScanner scanner(disk_, layout_, result_.log_start,
                     last_run_.rocketmq ? INT64_MAX : last_run_.synced_end);
  for (std::uint64_t count = 1;; ++count) {
    const auto record = co_await scanner.next();
    if (!record) co_return pass_on(record);
    if (!record->has_value()) flaw_ = scanner.flaw();
    result_.log_end = record->has_value() ? (*record)->log_offset : scanner.position();
    if (result_.log_end >= limit_) {
      result_.log_end = limit_;
      flaw_.clear();
      co_return {};
    }
    if (!record->has_value() || !take(**record)) co_return {};

    if (count % 4096 == 0) report_progress(scanner.position());
    if (!rewriter_.should_write()) continue;
    if (auto written = co_await rewriter_.write(); !written) co_return written;
  }
}

/// Yields false if the record ends the log.
bool Rebuild::take(const protocol::RecordView& record) {
  // Even a clean stop can leave RocketMQ's slave in the middle of a record.
  if (last_run_.rocketmq && (!last_run_.stopped_cleanly || follows_) &&
      record.store_time_ms >= last_run_.rocketmq->synced_time_ms && looks_torn(record)) {
    flaw_ = "a record's properties are torn";
    return false;
  }
  QueueRewrite* queue = is_queued(record) ? queue_of(record) : nullptr;
  if (queue != nullptr) flaw_ = flaw_in_order(record, *queue);
  if (!flaw_.empty()) return false;

  rewriter_.take(record, queue);
  result_.last_store_time_ms = std::max(result_.last_store_time_ms, record.store_time_ms);
  if (const std::string_view topic = topic_dropped_by(record); !topic.empty()) {
    drops_[std::string(topic)] = record.log_offset;
  }
  if (is_filler(record)) {
    const auto before = filled_.extract(record.log_offset);
    filled_[record.log_offset + std::ssize(record.bytes)] =
        before.empty() ? record.log_offset : before.mapped();
  }
  return true;
}

/// Null for a record of a topic that RocketMQ has deleted, which leaves no word of it in the log.
QueueRewrite* Rebuild::queue_of(const protocol::RecordView& record) {
  if (QueueRewrite* begun = rewriter_.find(record.topic, record.queue_id)) return begun;
  if (!last_run_.rocketmq) return &rewriter_.include(record.topic, record.queue_id);

  const auto folder = survey_.find(record.topic);
  if (folder == survey_.end()) {
    if (last_run_.rocketmq->omits(record.topic)) return nullptr;
  } else if (const auto queue = folder->second.find(record.queue_id);
             queue != folder->second.end() && queue->second.birth > record.log_offset) {
    LogOffset& rebirth = rebirths_.try_emplace(folder->first, INT64_MAX).first->second;
    rebirth = std::min(rebirth, *queue->second.birth);
    return nullptr;
  }
  return &rewriter_.include(record.topic, record.queue_id);
}

/// RocketMQ can reuse and skip queue offsets, and a repair leaves gaps. But RocketMQ also leaves
/// stale records past its log's end, and no checksum covers a queue offset.
std::string_view Rebuild::flaw_in_order(const protocol::RecordView& record,
                                        const QueueRewrite& queue) {
  const QueueOffset expected = queue.range().max;
  if (expected == 0 || record.queue_offset == expected) return {};
  const LogOffset room = record.log_offset - result_.log_start;
  if (record.queue_offset - queue.range().min > most_records_in(room)) {
    return "a record's queue offset is impossibly high";
  }
  const bool follows_repair = filled_.upper_bound(queue.last().log_offset) != filled_.end();
  if (follows_repair) return {};
  if (record.store_time_ms < result_.last_store_time_ms)
    return "a record is older than those before it, and not the next in its queue";
  warnings_.warn("queue {} of topic {} goes from offset {} to {} at {}", record.queue_id,
                 record.topic, expected - 1, record.queue_offset,
                 layout_.place_of(record.log_offset));
  return {};
}

void Rebuild::report_progress(LogOffset position) {
  if (now() < next_report_) return;
  next_report_ = now() + report_interval;
  const LogOffset end = layout_.segment_end(last_run_.segments.back());
  log::info("read {} MiB of the log's {} at most", (position - result_.log_start) >> 20U,
            (end - result_.log_start) >> 20U);
}

/// What the scan stopped at is the end, unless something beyond it is known to have been synced.
Task<Result<void>> Rebuild::check_end() {
  const LogOffset end = result_.log_end;
  const bool all_was_synced =
      last_run_.stopped_cleanly ||
      (last_run_.rocketmq && result_.last_store_time_ms < last_run_.rocketmq->synced_time_ms);
  bool is_damaged = end < last_run_.synced_end;

  std::vector<LogOffset> witnesses;
  // Ramjet's queues never run ahead of the synced log. RocketMQ's do.
  if (all_was_synced || !last_run_.rocketmq) {
    for (const auto& [topic, queues] : survey_) {
      for (const auto& [index, queue] : queues) {
        const LogOffset last = queue.last ? queue.last->entry.log_offset : -1;
        if (last > end) witnesses.push_back(last);
        is_damaged |= last == end && last_run_.stopped_cleanly && !flaw_.empty();
      }
    }
  }
  if (all_was_synced) {
    std::ranges::copy_if(last_run_.segments, std::back_inserter(witnesses),
                         [&](LogOffset start) { return start > end; });
    const auto flawed = co_await probe_record(disk_, layout_, end);
    if (!flawed) co_return pass_on(flawed);
    if (*flawed && !(*flawed)->is_sound) witnesses.push_back(end + (*flawed)->size);
  }

  const auto has_witness = co_await has_sound_record_among(std::move(witnesses));
  if (!has_witness) co_return pass_on(has_witness);
  if (is_damaged || *has_witness) co_return log_is_damaged(layout_, end, flaw_);
  co_return {};
}

Task<Result<bool>> Rebuild::has_sound_record_among(std::vector<LogOffset> offsets) {
  for (const LogOffset offset : offsets) {
    const auto record = co_await probe_record(disk_, layout_, offset);
    if (!record) co_return pass_on(record);
    if (*record && (*record)->is_sound) co_return true;
  }
  co_return false;
}

Task<Result<void>> Rebuild::finish_queues() {
  leave_out_deleted_queues();
  restore_known_ends();
  if (auto removed = co_await remove_empty_queues(); !removed) co_return removed;

  std::vector<Chore> chores;
  result_.topics.reserve(rewriter_.topics().size());
  for (auto& [name, queues] : rewriter_.topics()) {
    Checkpoint::Topic& topic = result_.topics.emplace_back(Checkpoint::Topic{.name = name});
    topic.queues.resize(queues.rbegin()->first + 1);
    for (auto& [index, queue] : queues) chores.emplace_back(&queue, &topic.queues[index]);
  }
  auto done = co_await work_through(std::move(chores), concurrent_writes, finish, disk_);
  if (done) done = co_await disk_.sync_directory(layout_.queues_directory());
  co_return done;
}

/// Of a topic that RocketMQ deleted and created again, these are the queues with nothing new.
void Rebuild::leave_out_deleted_queues() {
  for (const auto& [name, rebirth] : rebirths_) {
    for (auto& [index, queue] : rewriter_.topics()[name]) {
      if (!survey_.at(name).contains(index) && queue.last().log_offset < rebirth) queue.restart();
    }
  }
}

/// The log does not have the last messages of a queue if they have expired, or a repair has cut
/// them out. Their offsets must not be used again.
void Rebuild::restore_known_ends() {
  for (const auto& [name, queues] : survey_) {
    for (const auto& [index, queue] : queues) {
      QueueRewrite& rewrite = rewriter_.include(name, index);
      if (!queue.last || name == decision_topic ||
          was_dropped_after(name, queue.last->entry.log_offset))
        continue;
      const LogOffset place = queue.last->entry.log_offset;
      const auto stretch = filled_.upper_bound(place);
      const bool has_expired = place < result_.log_start && rewrite.range().max == 0;
      const bool was_cut = queue.last->entry.is_void()
                               ? place == rewrite.last().log_offset
                               : stretch != filled_.end() && stretch->second <= place;
      if (has_expired || was_cut) rewrite.extend_to(queue.last->offset + 1);
    }
  }
  if (!last_run_.checkpoint) return;
  for (const auto& [name, queues] : last_run_.checkpoint->topics) {
    if (name == decision_topic || was_dropped_after(name, last_run_.checkpoint->log_end - 1))
      continue;
    for (std::int32_t index = 0; index < std::ssize(queues); ++index) {
      rewriter_.include(name, index).extend_to(queues[index].range.max);
    }
  }
}

bool Rebuild::was_dropped_after(std::string_view topic, LogOffset place) const {
  const auto drop = drops_.find(topic);
  return drop != drops_.end() && drop->second > place;
}

Task<Result<void>> Rebuild::remove_empty_queues() {
  std::vector<std::string> folders;
  std::erase_if(rewriter_.topics(), [&](auto& topic) {
    const auto is_empty = [](const auto& queue) { return queue.second.range().max == 0; };
    if (!std::ranges::all_of(topic.second, is_empty)) return false;
    folders.push_back(layout_.topic_directory(topic.first));
    return true;
  });
  for (auto& [name, queues] : rewriter_.topics()) {
    std::erase_if(queues, [&](const auto& queue) {
      if (queue.second.range().max == 0) folders.push_back(queue.second.files.directory());
      return queue.second.range().max == 0;
    });
  }
  for (const std::string& folder : folders) {
    if (auto removed = co_await disk_.remove(folder); !removed) co_return removed;
  }
  co_return {};
}

Task<Result<void>> Rebuild::finish(Chore chore, Disk& disk) {
  QueueRewrite& queue = *chore.first;
  QueueState& state = *chore.second;
  state.range = queue.range();
  auto done = co_await queue.write();
  if (done) done = co_await disk.make_directories(queue.files.directory());
  if (done) done = co_await queue.files.remove_files_outside(state.range);
  if (done) done = co_await queue.files.zero_from(state.range.max);
  if (done) done = co_await queue.finish();
  if (!done) co_return done;
  auto checksums = co_await queue.files.checksums_of(state.range);
  if (!checksums) co_return pass_on(checksums);
  state.checksums = std::move(*checksums);
  co_return {};
}

}  // namespace

Task<Result<Checkpoint>> rebuild_queues(Disk& disk, const Layout& layout, const Options& options,
                                        const LastRun& last_run) {
  Rebuild rebuild(disk, layout, options, last_run);
  co_return co_await rebuild.run();
}

Task<Result<void>> ask_for_rebuild(Disk& disk, const Layout& layout) {
  auto done = co_await make_durable_directories(disk, layout.own_directory());
  if (done) done = co_await replace_state_file(disk, layout.rebuild_file(), "");
  co_return done;
}

}  // namespace ramjet::store
