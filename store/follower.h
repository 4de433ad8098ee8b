#pragma once

#include <span>
#include <string_view>

#include "store/replayer.h"
#include "store/writer.h"

namespace ramjet::store {

/// Stands in for appends while the log is a copy of another: it writes the bytes that come, and
/// reads them back into the queues once they are confirmed. replicated_log.h says what its calls
/// do. It lives on the writer's core. Await stop() at the end.
class Follower {
 public:
  Follower(const Layout& layout, CommitLog& log, LogReader& reader, Replayer& replayer,
           Sequencer& sequencer, Writer& writer)
      : layout_(layout),
        log_(log),
        reader_(reader),
        replayer_(replayer),
        sequencer_(sequencer),
        writer_(writer) {}

  void start() { applying_.spawn(keep_applying()); }
  Task<void> stop();

  Task<Result<void>> take(LogOffset offset, std::span<const std::string_view> pieces);
  void drop_partial() { partial_ = {}; }

 private:
  Task<Result<void>> take_piece(std::string_view bytes);
  /// Moves the records and blanks that are whole from the front of `bytes` to the log.
  Task<Result<void>> append_whole(std::string_view& bytes);
  /// Of the record or blank at `offset` that `bytes` start with; more than they have if it is cut.
  Result<std::size_t> check(std::string_view bytes, LogOffset offset) const;

  Task<void> keep_applying();
  Task<Result<void>> apply_some();
  Task<Result<Buffer>> read_confirmed(LogOffset start);

  const Layout& layout_;
  CommitLog& log_;
  LogReader& reader_;
  Replayer& replayer_;
  Sequencer& sequencer_;
  Writer& writer_;

  /// The first bytes of what follows the log's end.
  Buffer partial_;
  bool is_stopping_ = false;
  Gate applying_;
};

}  // namespace ramjet::store
