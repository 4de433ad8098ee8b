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
  struct Saved {
    std::string state;
    /// At the first decision that the state does not reflect.
    QueueCursor decisions;
  };

  struct Sealed {
    std::string contents;
    std::uint64_t changes = 0;
  };

  Progress(store::Store& store, std::string path, store::Decision decision);

  /// Await it first. Yields nothing if the file is missing, or has had to be discarded.
  Task<Result<std::optional<Saved>>> load();

  /// Removes the file, with a warning.
  Task<Result<void>> discard(std::string cause);

  store::QueueId decisions() const { return decisions_; }

  void note_change() { ++changes_; }
  std::uint64_t changes() const { return changes_; }
  bool is_saved() const { return saved_changes_ == changes_; }

  /// No decision may be under way, so that the state reflects them all.
  Task<Sealed> seal(Buffer state);

  /// With no room for the file it discards the old one, so that retention need not wait for space.
  Task<Result<void>> save(Sealed sealed);

 private:
  Task<Result<Saved>> decode(std::string_view bytes);

  store::Store& store_;
  const std::string path_;
  store::QueueId decisions_;
  std::uint64_t changes_ = 0;
  std::uint64_t saved_changes_ = 0;
};

/// The prepared transaction offset of a record that settles this held message. 0 would name none.
constexpr std::int64_t settling(store::LogOffset held) { return held == 0 ? -1 : held; }

constexpr store::LogOffset settled_by(const store::QueueEntry& decision) {
  return decision.tag_code == settling(0) ? 0 : decision.tag_code;
}

}  // namespace ramjet::broker
