#include "broker/append/held_records.h"

#include "protocol/codes.h"
#include "runtime/disk.h"

namespace ramjet::broker {
namespace {

/// Retention carries held messages forward, but an operator may remove a segment by hand.
bool is_gone(const Error& error) {
  return error.code == std::errc::result_out_of_range || is_missing(error);
}

}  // namespace

void HeldRecords::add(store::LogOffset log_offset, std::int32_t size) {
  entries_.push_back({log_offset, size});
  bytes_ += size;
}

std::span<const QueueCursor::Entry> HeldRecords::fill_from(
    std::span<const QueueCursor::Entry>& entries) {
  std::size_t count = 0;
  for (; count < entries.size() && !is_full(); ++count)
    add(entries[count].log_offset, entries[count].size);
  return std::exchange(entries, entries.subspan(count)).first(count);
}

Task<Result<void>> HeldRecords::read(store::Store& store) {
  const auto gone = co_await read_bytes(store.reader(this_core()));
  if (!gone) co_return pass_on(gone);

  std::string_view rest = buffer_.view();
  records_.reserve(entries_.size());
  for (std::size_t i = 0; i < entries_.size(); ++i) {
    const store::QueueEntry& entry = entries_[i];
    const std::string_view bytes = rest.substr(0, (*gone)[i] ? 0 : entry.size);
    rest.remove_prefix(bytes.size());
    auto& record = records_.emplace_back(protocol::parse_record(bytes));
    if (record && record->log_offset == entry.log_offset && record->crc_matches()) continue;
    record = fail(protocol::ResponseCode::system_error, "the held message at {} {}",
                  store.layout().place_of(entry.log_offset),
                  (*gone)[i] ? "has gone with its segment" : "is damaged");
  }
  co_return {};
}

Task<Result<std::vector<bool>>> HeldRecords::read_bytes(store::LogReader& reader) {
  std::vector<bool> gone(entries_.size());
  auto all = co_await reader.read(entries_);
  if (all) {
    buffer_ = std::move(*all);
    co_return std::move(gone);
  }
  if (!is_gone(all.error())) co_return pass_on(all);

  for (std::size_t i = 0; i < entries_.size(); ++i) {
    const auto one = co_await reader.read({&entries_[i], 1});
    if (!one && !is_gone(one.error())) co_return pass_on(one);
    if (one) buffer_.append(one->view());
    gone[i] = !one;
  }
  co_return std::move(gone);
}

}  // namespace ramjet::broker
