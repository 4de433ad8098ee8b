#pragma once

#include <string>
#include <vector>

#include "store/holding.h"
#include "store/store.h"

namespace ramjet::broker {

/// How far the settling of one kind of held message has got: a file under ramjet/ with its owner's
/// state at some moment, and the decisions that the log has recorded since. Together they are
/// exact after any crash. With no file, the state is empty and every decision is new.
class Progress {
 public:
  struct Loaded {
    std::string state;
    /// The log offsets of the messages settled since.
    std::vector<store::LogOffset> settled;
  };

  Progress(store::Store& store, std::string_view file_name, store::Decision decision);

  /// Await it first.
  Task<Result<Loaded>> load();

  /// Yields the file's contents. No decision may be under way, so that the state reflects them all.
  Task<std::string> seal(Buffer state);
  Task<Result<void>> save(std::string sealed);

  /// For a state that passed its checksum but makes no sense.
  Failure damaged() const;

 private:
  store::Store& store_;
  const std::string path_;
  store::QueueId decisions_;
};

}  // namespace ramjet::broker
