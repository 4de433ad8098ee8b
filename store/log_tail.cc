#include "store/log_tail.h"

#include <algorithm>
#include <cstring>
#include <iterator>

#include "runtime/memory.h"
#include "runtime/units.h"

namespace ramjet::store {
namespace {

/// Half as many again may be spare.
std::size_t chunks_to_keep() { return memory_share(32, 4_MiB, 16_MiB) / TailView::chunk_bytes; }

}  // namespace

void LogTail::restart_at(LogOffset offset) {
  view_.start = end_ = offset;
  view_.chunks.clear();
  showing_.spawn(show_to_readers(std::exchange(chunks_, {})));
}

void LogTail::append(std::string_view bytes) {
  while (!bytes.empty()) {
    if (end_ >= view_.end()) add_chunk();
    const std::span<char> room = view_.piece_at(end_, bytes.size());
    std::memcpy(room.data(), bytes.data(), room.size());
    bytes.remove_prefix(room.size());
    end_ += std::ssize(room);
  }
}

void LogTail::collect(LogOffset start, LogOffset end, std::vector<std::string_view>& pieces) const {
  RAMJET_ASSERT(view_.start <= start && end <= std::max(end_, view_.end()));
  while (start < end) {
    const std::span<char> piece = view_.piece_at(start, end - start);
    pieces.emplace_back(piece.data(), piece.size());
    start += std::ssize(piece);
  }
}

LogOffset LogTail::pad_to_block() {
  const std::int64_t padding =
      (direct_block_bytes - end_ % direct_block_bytes) % direct_block_bytes;
  if (padding > 0) std::ranges::fill(view_.piece_at(end_, padding), '\0');
  return end_ + padding;
}

void LogTail::publish() {
  if (std::exchange(view_is_published_, true)) return;
  const std::size_t kept_chunks = chunks_to_keep();
  const auto excess =
      static_cast<std::ptrdiff_t>(std::max(chunks_.size(), kept_chunks) - kept_chunks);
  Chunks dropped(std::move_iterator(chunks_.begin()), std::move_iterator(chunks_.begin() + excess));
  if (excess > 0) {
    view_.start = view_.end() - static_cast<std::int64_t>(kept_chunks) * TailView::chunk_bytes;
    view_.chunks.erase(view_.chunks.begin(), view_.chunks.begin() + excess);
    chunks_.erase(chunks_.begin(), chunks_.begin() + excess);
  }
  showing_.spawn(show_to_readers(std::move(dropped)));
}

Task<void> LogTail::close() {
  restart_at(end_);
  co_await showing_.drain();
}

void LogTail::add_chunk() {
  if (spare_chunks_.empty()) spare_chunks_.push_back(std::make_unique_for_overwrite<Chunk>());
  chunks_.push_back(std::move(spare_chunks_.back()));
  spare_chunks_.pop_back();
  view_.chunks.push_back(chunks_.back()->bytes.data());
  view_is_published_ = false;
}

Task<void> LogTail::show_to_readers(Chunks dropped) {
  co_await readers_.call_all(&LogReader::show_tail, view_);
  for (auto& chunk : dropped) {
    if (spare_chunks_.size() < chunks_to_keep() / 2) spare_chunks_.push_back(std::move(chunk));
  }
}

}  // namespace ramjet::store
