#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "runtime/condition.h"
#include "runtime/gate.h"
#include "runtime/semaphore.h"
#include "store/index/note.h"
#include "store/index/search.h"
#include "store/store.h"

namespace ramjet::store::index {

class Builder;

struct Findings {
  /// Newest first.
  std::vector<Hit> hits;
  /// Of the newest record in the index.
  std::int64_t last_store_time_ms = 0;
  LogOffset last_log_offset = 0;
};

/// Finds records by key. It trails the log, and nothing that happens to it holds up an append:
/// after a failure it tries again, and after damage it rebuilds itself. It lives on the core that
/// made it, which only directs the work; that takes the background thread, and one of the pool for
/// searches.
class KeyIndex {
 public:
  explicit KeyIndex(Store& store, Geometry geometry = {});
  ~KeyIndex();

  /// Await it before the first append. It reads only the note, and leaves the rest for later.
  Task<void> start();

  /// Catches up, unless that would take long, and seals the files. Appends and searches must have
  /// ended, and the store must still be open. It calls Store::end_waits().
  Task<void> stop();

  /// The same as stop(), however long catching up takes. After success RocketMQ can use the files.
  Task<Result<void>> complete();

  /// Call it when the log's start has risen, so that the files below it go soon.
  void note_expiry() { has_work_.notify_all(); }

  /// For any core. It sees every record that was confirmed before the call.
  Task<Result<Findings>> find(Query query);

 private:
  Task<void> keep_following();
  Task<Result<void>> follow();
  Task<Result<void>> open();
  Task<Result<void>> adopt();
  Task<Result<void>> drop_expired();
  Task<Result<void>> advance();
  Task<void> rest();
  Task<void> watch_log(LogOffset offset);
  Task<Result<void>> finish();
  Task<Result<void>> checkpoint();
  Task<Result<void>> checkpoint_if_space();
  Task<Result<void>> seal();
  Task<Result<void>> save(Note note);
  template <typename Work>
  Task<Result<void>> build(Work work);
  bool checkpoint_is_due() const;
  void ask_for_rebuild(std::string_view cause);

  Task<Result<Findings>> find_here(Query query, LogOffset log_end);
  Task<Result<Snapshot>> snapshot_for(const Query& query, LogOffset log_end);

  Store& store_;
  const Place place_;
  const CoreId home_ = this_core();

  /// The background thread's while `is_building_`, and null between a failure and the next try.
  std::unique_ptr<Builder> builder_;
  bool is_building_ = false;
  std::optional<Error> failure_;
  bool must_rebuild_ = false;
  bool must_adopt_ = false;
  bool must_complete_ = false;
  /// Counts the times that files were cut back or removed. A search that overlaps one starts over.
  std::uint64_t cuts_ = 0;

  /// As it is on disk, less the files that have expired.
  Note saved_;
  Instant next_checkpoint_;
  bool lacks_space_ = false;

  /// The builder does not rest before it is here.
  LogOffset goal_ = 0;
  Condition has_work_;
  Condition progress_;
  Semaphore searching_{1};

  Cancellation stopping_;
  Gate following_;
  Gate watching_;
};

}  // namespace ramjet::store::index
