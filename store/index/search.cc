#include "store/index/search.h"

#include <algorithm>
#include <array>
#include <ranges>

#include "runtime/units.h"
#include "store/index/blocking_file.h"
#include "store/index/log_skimmer.h"
#include "store/record_check.h"

namespace ramjet::store::index {
namespace {

/// A hot key's entries lie close together, so one read serves many.
constexpr EntryNumber entries_per_block = 256;

class Search {
 public:
  Search(const Place& place, const Snapshot& snapshot, const Query& query)
      : place_(place), snapshot_(snapshot), query_(query) {}

  Result<std::vector<Hit>> run() {
    for (const FileSummary& summary : std::views::reverse(snapshot_.files)) {
      if (is_satisfied() || summary.header.end_time_ms < query_.begin_time_ms) break;
      if (summary.header.end_offset < place_.log_start()) break;
      if (summary.header.begin_time_ms > query_.end_time_ms) continue;
      if (const auto walked = walk(summary); !walked) return pass_on(walked);
    }
    return std::move(hits_);
  }

 private:
  /// Follows the key's slot back through one file.
  Result<void> walk(const FileSummary& summary) {
    const auto file = BlockingFile::open(place_.path_of(summary.name), OpenMode::read);
    if (!file) return pass_on(file);
    const auto newest = newest_entry_in(*file, summary);
    if (!newest) return pass_on(newest);

    const Header& header = summary.header;
    EntryNumber later = header.next_entry;
    first_in_block_ = later;
    for (EntryNumber number = *newest; number != 0 && !is_satisfied();) {
      if (number >= later) return broken(*file);
      const auto entry = read_entry(*file, number);
      if (!entry) return pass_on(entry);
      if (place_.geometry.slot_of(entry->hash) != slot_ ||
          entry->log_offset < header.begin_offset || entry->log_offset > header.end_offset) {
        return broken(*file);
      }

      if (entry->log_offset < place_.log_start()) break;

      // An entry knows only its second, and its record the rest.
      const std::int64_t second_ms =
          header.begin_time_ms + (number == 1 ? 0 : entry->seconds * std::int64_t{1000});
      if (second_ms + 999 < query_.begin_time_ms) break;
      if (entry->hash == hash_ && second_ms <= query_.end_time_ms) {
        if (auto examined = examine(entry->log_offset); !examined) return examined;
      }
      later = std::exchange(number, entry->previous);
    }
    return {};
  }

  Result<EntryNumber> newest_entry_in(const BlockingFile& file, const FileSummary& summary) const {
    if (&summary == &snapshot_.files.back()) return snapshot_.newest_entry;
    std::array<char, sizeof(EntryNumber)> bytes{};
    return file.read(Geometry::place_of_slot(slot_), bytes).map([&] {
      return load_big_endian<EntryNumber>(bytes.data());
    });
  }

  /// Numbers must fall from call to call.
  Result<Entry> read_entry(const BlockingFile& file, EntryNumber number) {
    if (number < first_in_block_) {
      if (now() >= query_.deadline) return out_of_time();
      const EntryNumber count = std::min(number, entries_per_block);
      first_in_block_ = number + 1 - count;
      const auto read = file.read(place_.geometry.place_of_entry(first_in_block_),
                                  std::span(block_).first(count * Entry::bytes));
      if (!read) return pass_on(read);
    }
    return load_entry(&block_[(number - first_in_block_) * Entry::bytes]);
  }

  Result<void> examine(LogOffset offset) {
    // A record may have the same key twice.
    if (std::exchange(last_examined_, offset) == offset) return {};
    if (now() >= query_.deadline) return out_of_time();
    const auto found = log_.record_at(offset, snapshot_.log_end);
    if (offset < place_.log_start()) return {};
    if (!found) return blame(offset, found.error());
    if (!found->has_value()) return fail(std::errc::bad_message, "an entry points at no record");

    const protocol::RecordView& record = **found;
    if (record.store_time_ms >= query_.begin_time_ms &&
        record.store_time_ms <= query_.end_time_ms && record.topic == query_.topic &&
        has_key(record, query_.kind, query_.key)) {
      hits_.push_back({offset, static_cast<std::int32_t>(record.bytes.size()), record.queue_id,
                       record.queue_offset});
    }
    return {};
  }

  /// If the entry is right and the log is wrong, a rebuild would only hide the loss.
  Failure blame(LogOffset offset, const Error& cause) {
    if (!is_damage(cause)) return Failure(cause);
    if (!log_.has_trace_of_record(offset, snapshot_.log_end).value_or(true)) {
      return fail(std::errc::bad_message, "an entry points at no record, at {}",
                  place_.layout.place_of(offset));
    }
    return fail(std::errc::io_error, "{}",
                log_is_damaged(place_.layout, offset, cause.message).value().message);
  }

  bool is_satisfied() const { return hits_.size() >= query_.max_hits; }

  static Failure broken(const BlockingFile& file) {
    return fail(std::errc::bad_message, "a chain of entries in {} is broken", file.path());
  }

  static Failure out_of_time() {
    return fail(std::errc::timed_out, "the search took too long: ask for a narrower time range");
  }

  const Place& place_;
  const Snapshot& snapshot_;
  const Query& query_;
  const std::uint32_t hash_ = hash_of(query_.topic, query_.kind, query_.key);
  const std::uint32_t slot_ = place_.geometry.slot_of(hash_);

  std::array<char, entries_per_block * Entry::bytes> block_{};
  EntryNumber first_in_block_ = 0;
  LogSkimmer log_{place_.layout, 2_KiB};
  LogOffset last_examined_ = -1;
  std::vector<Hit> hits_;
};

}  // namespace

Result<std::vector<Hit>> search(const Place& place, const Snapshot& snapshot, const Query& query) {
  return Search(place, snapshot, query).run();
}

}  // namespace ramjet::store::index
