#include "store/offline/log_window.h"

#include <algorithm>

#include "protocol/record.h"
#include "store/framing.h"

namespace ramjet::store::offline {
namespace {

constexpr std::int64_t page_bytes = 4096;

}  // namespace

bool is_all_zeros(std::string_view bytes) {
  return bytes.empty() || (bytes.front() == '\0' && bytes.starts_with(bytes.substr(1)));
}

Task<Result<std::string_view>> LogWindow::at(LogOffset offset, std::size_t bytes) {
  const auto room = static_cast<std::size_t>(layout_.segment_end(offset) - offset);
  const auto wanted = static_cast<LogOffset>(std::min(bytes, room));
  if (offset < block_start_ || offset + wanted > block_start_ + std::ssize(block_.view())) {
    const auto loaded = co_await load(
        offset, std::min(read_ahead_ == 0 ? bytes : bytes + std::max(bytes, read_ahead_), room));
    if (!loaded) co_return pass_on(loaded);
  }
  co_return block_.view().substr(offset - block_start_);
}

Task<Result<std::string_view>> LogWindow::record_at(LogOffset offset) {
  auto bytes = co_await at(offset, protocol::blank_bytes);
  if (!bytes) co_return bytes;
  const std::size_t size = prefix_of(*bytes).size;
  if (size <= bytes->size() || size > max_record_bytes) co_return bytes;
  co_return co_await at(offset, size);
}

std::string LogWindow::absence(LogOffset offset, std::size_t bytes) const {
  const LogOffset end = offset + static_cast<LogOffset>(bytes);
  if (segment_ == nullptr) return "the segment is missing";
  if (end > file_end_) {
    return fmt::format("the segment is short: it has {} of its {} bytes",
                       file_end_ - segment_start_, layout_.segment_size());
  }
  const auto page_end = std::ranges::upper_bound(bad_page_ends_, offset);
  if (page_end == bad_page_ends_.end() || *page_end - page_bytes >= end) return {};
  return "the disk cannot read it";
}

Task<Result<void>> LogWindow::enter_segment(LogOffset offset) {
  auto file = co_await disk_.open(layout_.segment_file(offset), OpenMode::read);
  if (!file && !is_missing(file.error())) co_return pass_on(file);
  const auto size = file ? co_await (*file)->size() : Result<std::uint64_t>(0);
  if (!size) co_return pass_on(size);
  segment_ = file ? std::move(*file) : nullptr;
  segment_start_ = layout_.segment_start(offset);
  file_end_ = segment_start_ + static_cast<LogOffset>(*size);
  co_return {};
}

Task<Result<void>> LogWindow::load(LogOffset offset, std::size_t bytes) {
  block_.clear();
  bad_page_ends_.clear();
  if (segment_start_ != layout_.segment_start(offset)) {
    if (auto entered = co_await enter_segment(offset); !entered) co_return entered;
  }
  block_start_ = offset;
  const std::span<char> block(block_.extend(bytes), bytes);
  const auto present = std::clamp<std::int64_t>(file_end_ - offset, 0, std::ssize(block));
  std::ranges::fill(block.subspan(present), '\0');
  if (present == 0 || co_await segment_->read(offset - segment_start_, block.first(present))) {
    co_return {};
  }
  co_return co_await load_by_pages(present);
}

/// A bad sector should cost its own records, and not all that were read with it.
Task<Result<void>> LogWindow::load_by_pages(std::int64_t bytes) {
  const std::int64_t first = block_start_ - segment_start_;
  for (std::int64_t next = first; next < first + bytes;) {
    const std::int64_t page_end = next - next % page_bytes + page_bytes;
    const auto page = block_.span().subspan(next - first, std::min(page_end, first + bytes) - next);
    if (auto read = co_await segment_->read(next, page); !read) {
      if (read.error().code != std::errc::io_error) co_return read;
      std::ranges::fill(page, '\0');
      bad_page_ends_.push_back(segment_start_ + page_end);
    }
    next = page_end;
  }
  co_return {};
}

}  // namespace ramjet::store::offline
