#pragma once

#include <array>
#include <memory>
#include <string_view>
#include <vector>

#include "runtime/cross_core.h"
#include "runtime/disk.h"
#include "runtime/gate.h"
#include "store/log_reader.h"

namespace ramjet::store {

/// The log's newest bytes, in memory. They feed the disk, and every core's reader copies from them.
/// A chunk is reused only once all readers have let go of it. Await close() before destroying it.
class LogTail {
 public:
  explicit LogTail(PerCore<LogReader>& readers) : readers_(readers) {}

  LogOffset end() const { return end_; }

  /// Forgets all bytes, and goes on from `offset`.
  void restart_at(LogOffset offset);

  void append(std::string_view bytes);

  /// Adds views of the bytes from `start` up to `end`. They last until the next publish().
  void collect(LogOffset start, LogOffset end, std::vector<std::string_view>& pieces) const;

  /// Zeroes the rest of the last block, so that collect() may go on to its end, and yields that.
  LogOffset pad_to_block();

  /// Shows new chunks to the readers, and drops old ones. Call it when all bytes are on file.
  void publish();

  Task<void> close();

 private:
  struct Chunk {
    alignas(direct_block_bytes) std::array<char, TailView::chunk_bytes> bytes;
  };
  using Chunks = std::vector<std::unique_ptr<Chunk>>;

  void add_chunk();
  Task<void> show_to_readers(Chunks dropped);

  PerCore<LogReader>& readers_;
  LogOffset end_ = 0;
  TailView view_;
  bool view_is_published_ = true;
  /// Those of `view_`, in its order.
  Chunks chunks_;
  Chunks spare_chunks_;
  Gate showing_;
};

}  // namespace ramjet::store
