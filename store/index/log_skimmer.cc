#include "store/index/log_skimmer.h"

#include <algorithm>

#include "runtime/units.h"
#include "store/framing.h"

namespace ramjet::store::index {
namespace {

/// No record has more before its body, or after it.
constexpr std::size_t head_bytes = 128;
constexpr std::size_t tail_bytes = protocol::max_properties_bytes + 1_KiB;

constexpr std::size_t large_record_bytes = 2 * tail_bytes;

}  // namespace

Result<std::optional<protocol::RecordView>> LogSkimmer::record_at(LogOffset offset, LogOffset end) {
  if (loaded_from(offset).size() < protocol::blank_bytes) {
    if (const auto loaded = load(offset, read_ahead_, end); !loaded) return pass_on(loaded);
  }
  const Prefix prefix = prefix_of(loaded_from(offset));
  if (prefix.is_blank()) return std::nullopt;
  const std::size_t size = prefix.size;

  // Large records come in company, and reading ahead would fetch the next one's body.
  const bool is_large = size > large_record_bytes;
  read_ahead_ = is_large ? head_bytes : block_bytes_;
  if (size > loaded_from(offset).size() && size <= max_record_bytes) {
    const auto loaded =
        is_large ? load_without_body(offset, size) : load(offset, std::max(size, read_ahead_), end);
    if (!loaded) return pass_on(loaded);
  }

  const auto record = protocol::parse_record(loaded_from(offset));
  if (!record) return pass_on(record);
  if (record->log_offset != offset || offset + std::ssize(record->bytes) > end) {
    return fail(std::errc::bad_message, "a record belongs at another offset");
  }
  return *record;
}

Result<bool> LogSkimmer::has_trace_of_record(LogOffset offset, LogOffset end) {
  return load(offset, record_trace_bytes, end).map([&] {
    return block_.size() == record_trace_bytes &&
           (has_record_magic(block_.data()) || has_own_offset(block_.data(), offset));
  });
}

Result<LogOffset> LogSkimmer::next_record_after(LogOffset offset, LogOffset end) {
  const LogOffset limit = std::min(end, layout_.segment_end(offset));
  // What was taken for a large record's body has not been read.
  block_.clear();
  for (++offset; std::cmp_greater_equal(limit - offset, record_trace_bytes); ++offset) {
    if (loaded_from(offset).size() < record_trace_bytes) {
      if (const auto loaded = load(offset, block_bytes_, end); !loaded) return pass_on(loaded);
    }
    const char* record = loaded_from(offset).data();
    if (has_record_magic(record) && has_own_offset(record, offset)) return offset;
  }
  return limit;
}

std::string_view LogSkimmer::loaded_from(LogOffset offset) const {
  const auto skipped = static_cast<std::size_t>(offset - block_start_);
  return skipped < block_.size() ? block_.view().substr(skipped) : std::string_view();
}

Result<void> LogSkimmer::load(LogOffset offset, std::size_t bytes, LogOffset end) {
  const LogOffset available = std::min(end, layout_.segment_end(offset)) - offset;
  block_start_ = offset;
  block_.clear();
  block_.extend(std::min<std::size_t>(bytes, available));
  return read(offset, block_.span());
}

/// The two ends go to their places, so that the record parses. What lies between is never touched.
Result<void> LogSkimmer::load_without_body(LogOffset offset, std::size_t size) {
  block_start_ = offset;
  block_.clear();
  const std::span<char> record(block_.extend(size), size);
  return read(offset, record.first(head_bytes)).and_then([&] {
    return read(offset + static_cast<LogOffset>(size - tail_bytes), record.last(tail_bytes));
  });
}

Result<void> LogSkimmer::read(LogOffset offset, std::span<char> into) {
  const LogOffset start = layout_.segment_start(offset);
  Result<void> done;
  if (!segment_ || segment_start_ != start) {
    done =
        BlockingFile::open(layout_.segment_file(start), OpenMode::read).map([&](BlockingFile file) {
          segment_ = std::move(file);
          segment_start_ = start;
        });
  }
  if (done) done = segment_->read(offset - start, into);
  if (!done) block_.clear();
  return done;
}

}  // namespace ramjet::store::index
