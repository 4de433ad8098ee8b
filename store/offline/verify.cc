#include "store/offline/verify.h"

#include "runtime/state_file.h"
#include "store/checkpoint.h"
#include "store/checksum.h"
#include "store/offline/cuts.h"
#include "store/offline/log_walk.h"

namespace ramjet::store::offline {
namespace {

constexpr std::size_t most_stretches = 65'536;
constexpr const char* checksum_mismatch = "it is damaged: its checksum does not match";

class Verification final : public Observer {
 public:
  Verification(const StoppedStore& store, Observer& observer)
      : store_(store), layout_(store.layout), last_run_(store.last_run), observer_(observer) {}

  Task<Result<Verified>> run() {
    const auto survey = co_await survey_queues(store_.disk, layout_, true);
    if (!survey) co_return pass_on(survey);
    if (!last_run_.checkpoint && last_run_.segments.empty() && !survey->empty()) {
      report(Finding::Kind::segment, Remedy::by_hand, layout_.log_directory(),
             "the store has queues, but no segment");
    }
    if (!last_run_.rocketmq) {
      co_await check_own_files();
      co_await check_marks();
    }

    QueueAudit audit(store_, *survey, *this);
    LogWalk walk(store_, *survey, audit, *this, co_await Cuts(store_).unfinished());
    if (const auto walked = co_await walk.run(); !walked) co_return pass_on(walked);
    result_.log_end = walk.end();
    result_.records = walk.records();
    if (const auto checked = co_await check_segments(); !checked) co_return pass_on(checked);
    co_await audit.finish(walk.end());
    result_.queues = audit.queue_count();
    co_return std::move(result_);
  }

 private:
  void found(const Finding& finding) override {
    if (finding.kind == Finding::Kind::damage) {
      result_.has_more_stretches = result_.stretches.size() == most_stretches;
      if (!result_.has_more_stretches) result_.stretches.push_back(*finding.stretch);
    }
    observer_.found(finding);
  }

  void advanced(std::int64_t done, std::int64_t total) override { observer_.advanced(done, total); }

  void report(Finding::Kind kind, Remedy remedy, std::string file, std::string cause) {
    found({.kind = kind, .remedy = remedy, .file = std::move(file), .cause = std::move(cause)});
  }

  /// The log makes up for each of them.
  Task<void> check_own_files() {
    const auto rebuilt = [this](std::string path, std::string cause) {
      report(Finding::Kind::state_file, Remedy::start, std::move(path), std::move(cause));
    };
    if (!last_run_.checkpoint) rebuilt(layout_.checkpoint_file(), store_.checkpoint_flaw);
    if (last_run_.asked_for_rebuild) {
      rebuilt(layout_.rebuild_file(), "a repair has asked for all queues to be rebuilt");
    }
    for (const std::string& path :
         {layout_.schedule_file(), layout_.transactions_file(), layout_.index_note_file()}) {
      const auto bytes = co_await read_state_file(store_.disk, path);
      if (!bytes) {
        rebuilt(path, bytes.error().message);
      } else if (!bytes->value_or("").empty() && !without_checksum(**bytes)) {
        rebuilt(path, checksum_mismatch);
      }
    }
  }

  /// A start rewrites or removes a damaged mark, but stops at one that it cannot read.
  Task<void> check_marks() {
    for (const std::string& path : {layout_.synced_mark_file(), layout_.confirmed_mark_file()}) {
      const auto bytes = co_await read_state_file(store_.disk, path);
      if (!bytes) {
        report(Finding::Kind::state_file, Remedy::by_hand, path, bytes.error().message);
      } else if (!bytes->value_or("").empty() && !decode_mark(**bytes)) {
        report(Finding::Kind::state_file, Remedy::start, path, checksum_mismatch);
      }
    }
  }

  /// The walk has told of the segments that lack records.
  Task<Result<void>> check_segments() {
    if (last_run_.checkpoint && last_run_.checkpoint->log_start < last_run_.log_start()) {
      report(Finding::Kind::segment, Remedy::start,
             layout_.segment_file(last_run_.checkpoint->log_start),
             fmt::format("the log is missing from here up to offset {}, and counts as expired",
                         last_run_.log_start()));
    }
    for (const LogOffset start : last_run_.segments) {
      if (start < last_run_.log_start()) continue;
      const std::string path = layout_.segment_file(start);
      const auto size = co_await size_of_file(store_.disk, path);
      if (!size) co_return pass_on(size);
      if (*size >= layout_.segment_size()) continue;
      // A start gives the last one its size, and removes those after it.
      const bool is_last = layout_.segment_end(start) > result_.log_end;
      const bool is_mended = is_last && (last_run_.needs_rebuild() || !last_run_.stopped_cleanly);
      if (!is_mended) result_.short_segments.push_back(start);
      report(Finding::Kind::segment, is_mended ? Remedy::start : Remedy::repair, path,
             fmt::format("it has {} of its {} bytes", *size, layout_.segment_size()));
    }
    co_return {};
  }

  const StoppedStore& store_;
  const Layout& layout_;
  const LastRun& last_run_;
  Observer& observer_;
  Verified result_;
};

}  // namespace

Task<Result<Verified>> verify(const StoppedStore& store, Observer& observer) {
  Verification verification(store, observer);
  co_return co_await verification.run();
}

}  // namespace ramjet::store::offline
