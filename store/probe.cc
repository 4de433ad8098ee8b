#include "store/probe.h"

#include <algorithm>

#include "protocol/record.h"
#include "runtime/buffer.h"
#include "store/framing.h"
#include "store/record_check.h"

namespace ramjet::store {

Task<Result<std::optional<Probed>>> probe_record(Disk& disk, const Layout& layout,
                                                 LogOffset offset) {
  const auto file = co_await disk.open(layout.segment_file(offset), OpenMode::read);
  if (!file && is_missing(file.error())) co_return std::nullopt;
  if (!file) co_return pass_on(file);
  const auto file_size = co_await (*file)->size();
  if (!file_size) co_return pass_on(file_size);
  const std::uint64_t position = offset - layout.segment_start(offset);
  if (position + protocol::record_fixed_bytes > *file_size) co_return std::nullopt;

  Buffer bytes;
  bytes.extend(sizeof(std::uint32_t));
  if (const auto read = co_await (*file)->read(position, bytes.span()); !read) {
    co_return pass_on(read);
  }
  const std::size_t size = prefix_of(bytes.view()).size;
  if (size < min_record_bytes ||
      size > std::min<std::uint64_t>(max_record_bytes, *file_size - position)) {
    co_return std::nullopt;
  }
  bytes.extend(size - bytes.size());
  if (const auto read = co_await (*file)->read(position, bytes.span()); !read) {
    co_return pass_on(read);
  }

  const auto record = protocol::parse_record(bytes.view());
  if (!record) co_return std::nullopt;
  co_return Probed{std::string(record->topic), record->queue_id, record->queue_offset,
                   static_cast<std::int32_t>(size), flaw_of(*record, offset).empty()};
}

}  // namespace ramjet::store
