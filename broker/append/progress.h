#pragma once

#include <optional>
#include <string>

#include "broker/append/queue_cursor.h"
#include "store/holding.h"
#include "store/store.h"

namespace ramjet::broker {

/// How far the settling of one kind of held message has got: a file under ramjet/ with its owner's
/// state at some moment, and the decisions that the log has recorded since. Together they are
/// exact after any crash. The file only saves time: without it, the owner rebuilds its state.
class Progress {
 public:
  struct Sealed {
    std::string contents;
    std::uint64_t changes = 0;
  };

  Progress(store::Store& store, std::string path, store::Decision decision);

  /// Await it first. Yields the owner's state, or nothing if the file is missing or has had to be
  /// discarded.
  Task<Result<std::optional<std::string>>> load();

  /// Removes the file, with a warning.
  Task<Result<void>> discard(std::string cause);

  /// At the first decision that the state does not reflect.
  QueueCursor& decisions() { return decisions_; }

  /// Call it for each run that the owner appends. One that has failed may still be confirmed under
  /// another master, and is then read like any other decision.
  void note_outcome(const store::AppendBatch::Run& run);

  void note_change() { ++changes_; }
  std::uint64_t changes() const { return changes_; }
  bool is_saved() const { return saved_changes_ == changes_; }

  /// No decision may be under way.
  Sealed seal(const Buffer& state) const;

  /// With no room for the file it discards the old one, so that retention need not wait for space.
  Task<Result<void>> save(Sealed sealed);

 private:
  Task<Result<std::string>> decode(std::string_view bytes);

  store::Store& store_;
  const std::string path_;
  const store::Decision kind_;
  QueueCursor decisions_;
  std::uint64_t changes_ = 0;
  std::uint64_t saved_changes_ = 0;
};

/// For a file that must not know of records which a restart could find missing or unconfirmed. On
/// a full disk it draws on the store's reserve.
Task<Result<void>> save_after_log(store::Store& store, std::string path, std::string contents);

/// How a replica refuses to let go of old records.
Failure still_held(std::string_view what, const store::Store& store, store::LogOffset held);

/// The prepared transaction offset of a record that settles this held message. 0 would name none.
constexpr std::int64_t settling(store::LogOffset held) { return held == 0 ? -1 : held; }

constexpr store::LogOffset settled_by(const store::QueueEntry& decision) {
  return decision.tag_code == settling(0) ? 0 : decision.tag_code;
}

}  // namespace ramjet::broker
