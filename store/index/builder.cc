#include "store/index/builder.h"

#include <libdeflate.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "runtime/log.h"
#include "runtime/units.h"
#include "store/record_check.h"

namespace ramjet::store::index {
namespace {

/// Small enough to be parsed while it is still in the processor's cache.
constexpr std::size_t log_block_bytes = 256_KiB;

constexpr LogOffset log_bytes_per_step = 32_MiB;
constexpr std::size_t keys_per_step = 32'768;

/// How many keys ahead a slot is fetched, since nearly each is a cache miss.
constexpr std::size_t prefetch_distance = 16;

std::int32_t seconds_between(std::int64_t begin_ms, std::int64_t end_ms) {
  if (begin_ms <= 0) return 0;
  return static_cast<std::int32_t>(
      std::clamp<std::int64_t>((end_ms - begin_ms) / 1000, 0, INT32_MAX));
}

}  // namespace

Builder::Builder(const Place& place, Note note)
    : place_(place), note_(std::move(note)), log_(place.layout, log_block_bytes) {}

Result<void> Builder::open() {
  Result<void> done = remove_other_files();
  for (const FileSummary& summary : note_.files) {
    if (done) done = check(summary, note_.is_sealed || &summary != &note_.files.back());
  }
  if (!done || note_.files.empty()) return done;
  next_to_load_ = 1;
  return open_last_file();
}

Result<void> Builder::drop_files_below(LogOffset start) {
  note_.drop_files_below(start);
  if (note_.files.empty()) {
    file_.reset();
    slots_.reset();
    next_to_load_ = 0;
  }
  return remove_other_files();
}

Result<void> Builder::remove_other_files() const {
  const auto names = place_.file_names();
  if (!names) return pass_on(names);
  for (const FileName name : *names) {
    if (std::ranges::binary_search(note_.files, name, {}, &FileSummary::name)) continue;
    std::error_code error;
    std::filesystem::remove(place_.path_of(name), error);
    if (error) return fail_with_errno(error.value(), "cannot remove " + place_.path_of(name));
  }
  return {};
}

Result<void> Builder::check(const FileSummary& summary, bool is_sealed) const {
  const auto file = BlockingFile::open(place_.path_of(summary.name), OpenMode::read);
  if (!file) return pass_on(file);
  const auto size = file->size();
  if (!size) return pass_on(size);
  // A crash in open_last_file() leaves it with no more than its entries.
  if (*size < place_.geometry.place_of_entry(summary.header.next_entry)) {
    return fail(std::errc::bad_message, "{} is cut short", file->path());
  }
  if (!is_sealed) return {};

  std::array<char, Header::bytes> bytes{};
  if (auto read = file->read(0, bytes); !read) return read;
  protocol::ByteReader reader({bytes.data(), bytes.size()});
  if (read_header(reader) == summary.header) return {};
  return fail(std::errc::bad_message, "the header of {} has changed", file->path());
}

/// Creates it if need be, and zeroes all after its entries.
Result<void> Builder::open_last_file() {
  const auto& [name, header] = note_.files.back();
  auto file = BlockingFile::open(place_.path_of(name), OpenMode::write);
  if (!file) return pass_on(file);
  file_ = std::move(*file);
  slots_.emplace(place_.geometry.slots);
  auto done = file_->resize(place_.geometry.place_of_entry(header.next_entry));
  if (done) done = file_->resize(place_.geometry.file_bytes());
  return done;
}

Result<void> Builder::start_file() {
  const FileSummary last = note_.files.empty() ? FileSummary() : note_.files.back();
  note_.files.push_back({name_after(last.name), {.begin_time_ms = last.header.end_time_ms}});
  note_.entries_crc = 0;
  return open_last_file();
}

Result<void> Builder::load_slots() {
  const EntryNumber end = note_.files.back().header.next_entry;
  const std::size_t count = std::min<std::size_t>(keys_per_step, end - next_to_load_);
  entries_.clear();
  entries_.extend(count * Entry::bytes);
  auto read = file_->read(place_.geometry.place_of_entry(next_to_load_), entries_.span());
  if (!read) return read;
  loaded_crc_ = libdeflate_crc32(loaded_crc_, entries_.data(), entries_.size());

  const auto slot_at = [&](std::size_t i) {
    return place_.geometry.slot_of(load_entry(entries_.data() + i * Entry::bytes).hash);
  };
  for (std::size_t i = 0; i < count; ++i) {
    if (i + prefetch_distance < count) slots_->prefetch(slot_at(i + prefetch_distance));
    slots_->push(slot_at(i), next_to_load_++);
  }

  if (next_to_load_ < end) return {};
  if (loaded_crc_ != note_.entries_crc) {
    return fail(std::errc::bad_message, "the entries of {} have changed", file_->path());
  }
  if (note_.is_sealed) slots_->forget_changes();
  next_to_load_ = 0;
  return {};
}

Result<void> Builder::step(LogOffset log_end) {
  RAMJET_ASSERT(!must_seal());
  if (!is_loaded()) return load_slots();

  if (const LogOffset start = place_.log_start(); note_.position.record < start) {
    note_.position = {start};
    return {};
  }
  const auto reached = collect_keys(log_end);
  if (!reached) return pass_on(reached);
  std::size_t done = std::min<std::size_t>(note_.position.keys_done, keys_.size());
  if (done < keys_.size()) {
    if (!has_room()) {
      if (auto started = start_file(); !started) return started;
    }
    const std::size_t room = place_.geometry.entries - note_.files.back().header.next_entry;
    const std::size_t count = std::min(room, keys_.size() - done);
    if (auto appended = append(std::span(keys_).subspan(done, count)); !appended) return appended;
    done += count;
  }

  note_.position = {*reached};
  if (done < keys_.size()) {
    const LogOffset record = keys_[done].log_offset;
    const auto first = std::ranges::lower_bound(keys_, record, {}, &HashedKey::log_offset);
    note_.position = {record, static_cast<std::uint32_t>(done - (first - keys_.begin()))};
  }
  return {};
}

/// Fills `keys_` from the records at the position, and yields where it stopped.
Result<LogOffset> Builder::collect_keys(LogOffset log_end) {
  keys_.clear();
  LogOffset offset = note_.position.record;
  while (!fresh_.empty() && fresh_.front().start < offset) fresh_.pop_front();
  if (fresh_.empty()) return skim_keys(log_end);
  if (fresh_.front().start > offset) return skim_keys(fresh_.front().start);

  for (; !fresh_.empty() && fresh_.front().start == offset && keys_.size() < keys_per_step;
       fresh_.pop_front()) {
    keys_.insert(keys_.end(), fresh_.front().keys.begin(), fresh_.front().keys.end());
    offset = fresh_.front().end;
  }
  return offset;
}

Result<LogOffset> Builder::skim_keys(LogOffset log_end) {
  LogOffset offset = note_.position.record;
  const LogOffset stop = std::min(log_end, offset + log_bytes_per_step);
  while (offset < stop && keys_.size() < keys_per_step) {
    const auto record = log_.record_at(offset, log_end);
    if (record && record->has_value()) {
      add_keys_of(**record, keys_);
      offset += std::ssize((*record)->bytes);
      continue;
    }
    if (offset < place_.log_start()) return place_.layout.segment_end(offset);
    if (record) return std::min(place_.layout.segment_end(offset), log_end);
    if (!is_damage(record.error())) return pass_on(record);

    const auto found = log_.next_record_after(offset, log_end);
    if (!found && !is_damage(found.error())) return found;
    const LogOffset next = found.value_or(std::min(place_.layout.segment_end(offset), log_end));
    log::error("the key index skips {} bytes: {}", next - offset,
               log_is_damaged(place_.layout, offset, record.error().message).value().message);
    return next;
  }
  return offset;
}

Result<void> Builder::append(std::span<const HashedKey> keys) {
  const Geometry geometry = place_.geometry;
  Header header = note_.files.back().header;
  const std::uint64_t place = geometry.place_of_entry(header.next_entry);
  entries_.clear();
  char* next = entries_.extend(keys.size() * Entry::bytes);
  for (std::size_t i = 0; i < keys.size(); ++i) {
    if (i + prefetch_distance < keys.size()) {
      slots_->prefetch(geometry.slot_of(keys[i + prefetch_distance].hash));
    }
    const auto& [hash, log_offset, time_ms] = keys[i];
    const EntryNumber previous = slots_->push(geometry.slot_of(hash), header.next_entry);
    next = store_entry(
        next, {hash, log_offset, seconds_between(header.begin_time_ms, time_ms), previous});
    if (previous == 0) ++header.slots_used;
    if (header.next_entry++ == 1) {
      header.begin_time_ms = time_ms;
      header.begin_offset = log_offset;
    }
  }
  header.end_time_ms = keys.back().store_time_ms;
  header.end_offset = keys.back().log_offset;

  note_.files.back().header = header;
  note_.entries_crc = libdeflate_crc32(note_.entries_crc, entries_.data(), entries_.size());
  note_.is_sealed = false;
  return file_->write(place, entries_.view());
}

Result<void> Builder::sync_entries() { return note_.is_sealed ? Result<void>() : file_->sync(); }

Result<void> Builder::seal() {
  RAMJET_ASSERT(is_loaded() && !note_.is_sealed);
  Buffer header;
  append_header(header, note_.files.back().header);
  auto done = slots_->write_to(*file_);
  if (done) done = file_->write(0, header.view());
  if (done) done = file_->sync();
  note_.is_sealed = done.has_value();
  return done;
}

EntryNumber Builder::newest_entry_for(std::uint32_t hash) const {
  return slots_ ? slots_->newest_in(place_.geometry.slot_of(hash)) : 0;
}

bool Builder::has_room() const {
  return !note_.files.empty() && note_.files.back().header.next_entry < place_.geometry.entries;
}

}  // namespace ramjet::store::index
