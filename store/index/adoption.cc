#include "store/index/adoption.h"

#include <libdeflate.h>

#include <algorithm>
#include <array>

#include "runtime/log.h"
#include "runtime/units.h"
#include "store/index/keys.h"
#include "store/index/log_skimmer.h"
#include "store/index/slot_table.h"

namespace ramjet::store::index {
namespace {

constexpr EntryNumber samples_per_file = 16;
constexpr EntryNumber entries_per_sample = 32;
constexpr EntryNumber entries_per_read = 32'768;

using Entries = std::vector<Entry>;

Failure distrust(std::string_view reason) { return fail(std::errc::bad_message, "{}", reason); }

/// One file, of which nothing is taken for granted.
class Candidate {
 public:
  static Result<Candidate> open(const Place& place, FileName name) {
    auto file = BlockingFile::open(place.path_of(name), OpenMode::read);
    if (!file) return pass_on(file);
    if (file->size() != place.geometry.file_bytes()) return distrust("it has another size");
    std::array<char, Header::bytes> bytes{};
    if (const auto read = file->read(0, bytes); !read) return pass_on(read);
    protocol::ByteReader reader({bytes.data(), bytes.size()});
    const Header header = read_header(reader);
    if (header.next_entry < 2 || header.next_entry > place.geometry.entries) {
      return distrust("its header counts no entries, or too many");
    }
    return Candidate{place.geometry, std::move(*file), {name, header}};
  }

  EntryNumber end() const { return summary.header.next_entry; }

  /// Up to `count` entries. It checks that each can be reached from its slot.
  Result<Entries> sample(EntryNumber first, EntryNumber count) const {
    const auto bytes = bytes_of(first, count);
    if (!bytes) return pass_on(bytes);
    Entries entries;
    for (std::size_t at = 0; at < bytes->size(); at += Entry::bytes) {
      const auto number = static_cast<EntryNumber>(first + entries.size());
      const Entry& entry = entries.emplace_back(load_entry(bytes->data() + at));
      std::array<char, sizeof(EntryNumber)> slot{};
      const auto read = file.read(Geometry::place_of_slot(geometry.slot_of(entry.hash)), slot);
      if (!read) return pass_on(read);
      const auto newest = load_big_endian<EntryNumber>(slot.data());
      if (newest < number || newest >= end() || entry.previous >= number) return broken();
    }
    return entries;
  }

  /// Works out all chains and slots anew, and compares. Yields the entries' CRC-32.
  Result<std::uint32_t> check_in_full() const {
    SlotTable slots(geometry.slots);
    std::uint32_t crc = 0;
    LogOffset reached = summary.header.begin_offset;
    for (EntryNumber number = 1; number < end();) {
      const auto bytes = bytes_of(number, entries_per_read);
      if (!bytes) return pass_on(bytes);
      crc = libdeflate_crc32(crc, bytes->data(), bytes->size());
      for (std::size_t at = 0; at < bytes->size(); at += Entry::bytes) {
        const Entry entry = load_entry(bytes->data() + at);
        if (slots.push(geometry.slot_of(entry.hash), number++) != entry.previous ||
            std::exchange(reached, entry.log_offset) > entry.log_offset) {
          return broken();
        }
      }
    }
    const auto is_same = slots.is_same_as_in(file);
    if (!is_same) return pass_on(is_same);
    if (!*is_same) return broken();
    return crc;
  }

  Result<Buffer> bytes_of(EntryNumber first, EntryNumber count) const {
    Buffer bytes;
    bytes.extend(std::min(count, end() - first) * Entry::bytes);
    const auto read = file.read(geometry.place_of_entry(first), bytes.span());
    if (!read) return pass_on(read);
    return bytes;
  }

  static Failure broken() { return distrust("its slots and entries do not fit together"); }

  Geometry geometry;
  BlockingFile file;
  FileSummary summary;
};

class Adoption {
 public:
  Adoption(const Place& place, LogOffset log_end) : place_(place), log_end_(log_end) {}

  Result<Note> run() {
    const auto names = place_.file_names();
    if (!names) return pass_on(names);
    for (const FileName name : *names) {
      if (const auto taken = take(name); !taken) {
        pass_over(name, taken.error());
        break;
      }
    }
    for (; !taken_.empty(); taken_.pop_back()) {
      auto note = note_for_taken();
      if (note) return note;
      pass_over(taken_.back().name, note.error());
    }
    return Note{.geometry = place_.geometry};
  }

 private:
  void pass_over(FileName name, const Error& reason) const {
    log::info("rebuilding the key index from {} on: {}", place_.path_of(name), reason.message);
  }

  Result<void> take(FileName name) {
    const auto candidate = Candidate::open(place_, name);
    if (!candidate) return pass_on(candidate);
    const Header& header = candidate->summary.header;
    if (taken_.empty() && header.end_offset < place_.log_start()) return {};

    const EntryNumber count = candidate->end() - 1;
    const EntryNumber last_sample = candidate->end() - std::min(count, entries_per_sample);
    for (std::uint64_t i = 0; i <= samples_per_file; ++i) {
      const auto first = static_cast<EntryNumber>(1 + (last_sample - 1) * i / samples_per_file);
      const auto entries = candidate->sample(first, entries_per_sample);
      if (!entries) return pass_on(entries);
      if ((first == 1 && entries->front().log_offset != header.begin_offset) ||
          (first == last_sample && entries->back().log_offset != header.end_offset)) {
        return distrust("its header does not fit its entries");
      }
      // When RocketMQ recovers from a crash, it can leave a gap between two files.
      const LogOffset seam = taken_.empty() ? -1 : taken_.back().header.end_offset;
      auto compared = compare(*entries, first == 1 ? seam : entries->front().log_offset, header);
      if (!compared) return compared;
    }
    taken_.push_back(candidate->summary);
    return candidate->file.sync();
  }

  /// Walks the log from the record at `from` to that of the last entry. Every key on the way must
  /// have its entry, but for those of these two records, which a sample may cut.
  Result<void> compare(std::span<const Entry> entries, LogOffset from, const Header& header) {
    if (!std::ranges::is_sorted(entries, {}, &Entry::log_offset) ||
        entries.front().log_offset < from) {
      return distrust("its entries are not in the order of the log");
    }
    const LogOffset last = entries.back().log_offset;
    if (last >= log_end_) return distrust("it goes past the end of the log");
    const auto entries_for = [&](LogOffset offset) {
      return std::ranges::equal_range(entries, offset, {}, &Entry::log_offset);
    };

    LogOffset offset = std::max(from, place_.log_start());
    auto unseen = entries.end() - entries_for(offset).begin();
    while (offset <= last) {
      const auto record = log_.record_at(offset, log_end_);
      if (!record) return pass_on(record);
      if (!record->has_value()) {
        offset = place_.layout.segment_end(offset);
        continue;
      }
      const auto its_entries = entries_for(offset);
      if (!has_time_in(header, **record) ||
          !have_keys_of(**record, its_entries, offset != from && offset != last)) {
        return fail(std::errc::bad_message, "it does not fit the record at log offset {}", offset);
      }
      unseen -= std::ssize(its_entries);
      offset += std::ssize((*record)->bytes);
    }
    if (unseen > 0) return distrust("an entry points at no record");
    return {};
  }

  /// Searches skip files by these times.
  static bool has_time_in(const Header& header, const protocol::RecordView& record) {
    return (record.log_offset != header.begin_offset ||
            record.store_time_ms == header.begin_time_ms) &&
           (record.log_offset != header.end_offset || record.store_time_ms == header.end_time_ms);
  }

  static bool have_keys_of(const protocol::RecordView& record, std::span<const Entry> entries,
                           bool must_have_all) {
    std::vector<HashedKey> keys;
    add_keys_of(record, keys);
    // RocketMQ indexes its own bookkeeping too.
    if (keys.empty()) return true;
    const auto is_key = [&](const Entry& entry) {
      return std::ranges::count(keys, entry.hash, &HashedKey::hash) > 0;
    };
    const auto has_entry = [&](const HashedKey& key) {
      return std::ranges::count(entries, key.hash, &Entry::hash) > 0;
    };
    return std::ranges::all_of(entries, is_key) &&
           (!must_have_all || std::ranges::all_of(keys, has_entry));
  }

  Result<Note> note_for_taken() {
    const auto crc =
        Candidate::open(place_, taken_.back().name).and_then(&Candidate::check_in_full);
    if (!crc) return pass_on(crc);
    const auto position = position_after_taken();
    if (!position) return pass_on(position);
    log::info("keeping {} of the key index's files, which agree with the log", taken_.size());
    return Note{place_.geometry, *position, taken_, *crc};
  }

  /// The last record's keys may lie in several files, and need not all be there.
  Result<Position> position_after_taken() {
    const LogOffset offset = taken_.back().header.end_offset;
    const auto record = log_.record_at(offset, log_end_);
    if (!record) return pass_on(record);
    std::vector<HashedKey> keys;
    if (record->has_value()) add_keys_of(**record, keys);

    Position position{offset};
    for (auto file = taken_.rbegin(); file != taken_.rend(); ++file) {
      const auto candidate = Candidate::open(place_, file->name);
      if (!candidate) return pass_on(candidate);
      for (EntryNumber number = candidate->end() - 1; number > 0; --number) {
        const auto entries = candidate->sample(number, 1);
        if (!entries) return pass_on(entries);
        if (entries->front().log_offset != offset || position.keys_done == keys.size()) {
          return position;
        }
        ++position.keys_done;
      }
    }
    return position;
  }

  const Place& place_;
  const LogOffset log_end_;
  LogSkimmer log_{place_.layout, 64_KiB};
  std::vector<FileSummary> taken_;
};

}  // namespace

Result<Note> adopt_files(const Place& place, LogOffset log_end) {
  return Adoption(place, log_end).run();
}

}  // namespace ramjet::store::index
