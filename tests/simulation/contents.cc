#include "tests/simulation/contents.h"

#include <algorithm>
#include <cstring>

namespace ramjet::simulation {

template <typename State>
void Contents::History<State>::sync(Moment begun) {
  auto covered_end = unsynced.begin();
  while (covered_end != unsynced.end() && covered_end->first < begun) ++covered_end;
  if (covered_end == unsynced.begin()) return;
  durable = std::prev(covered_end)->second;
  phantom.reset();
  unsynced.erase(unsynced.begin(), covered_end);
}

template <typename State>
void Contents::History<State>::lose_unsynced(Luck luck) {
  for (const auto& [moment, state] : unsynced) {
    if (luck.keeps()) durable = state;
  }
  unsynced.clear();
}

void Contents::read(std::uint64_t offset, std::span<char> into) const {
  if (into.empty()) return;
  std::memset(into.data(), 0, into.size());
  const std::uint64_t end = offset + into.size();
  for (auto sector = sectors_.lower_bound(offset / sector_bytes);
       sector != sectors_.end() && sector->first * sector_bytes < end; ++sector) {
    const std::uint64_t from = std::max(offset, sector->first * sector_bytes);
    const std::uint64_t to = std::min(end, (sector->first + 1) * sector_bytes);
    std::memcpy(&into[from - offset], &sector->second.cached().bytes[from % sector_bytes],
                to - from);
  }
}

void Contents::write(std::uint64_t offset, std::string_view bytes) {
  if (bytes.empty()) return;
  if (offset + bytes.size() > size()) resize(offset + bytes.size());
  while (!bytes.empty()) {
    Sector& sector = change(sectors_[offset / sector_bytes]);
    const std::size_t start = offset % sector_bytes;
    const std::size_t count = bytes.copy(&sector.bytes[start], sector_bytes - start);
    sector.is_written = true;
    bytes.remove_prefix(count);
    offset += count;
  }
}

void Contents::resize(std::uint64_t new_size) {
  const Shape old = shape_.cached();
  if (new_size < old.size) wipe_from(new_size);
  shape_.unsynced.emplace_back(
      moment_++, Shape{new_size, std::min(old.reserved_sectors, sectors_for(new_size))});
}

void Contents::allocate(std::uint64_t new_size) {
  const Shape old = shape_.cached();
  shape_.unsynced.emplace_back(
      moment_++,
      Shape{std::max(old.size, new_size), std::max(old.reserved_sectors, sectors_for(new_size))});
}

bool Contents::has_space_for(std::uint64_t sector) const {
  if (sector < shape_.cached().reserved_sectors) return true;
  const auto found = sectors_.find(sector);
  return found != sectors_.end() && found->second.cached().is_written;
}

std::uint64_t Contents::used_sectors() const {
  std::uint64_t count = shape_.cached().reserved_sectors;
  for (auto sector = sectors_.lower_bound(count); sector != sectors_.end(); ++sector) {
    if (sector->second.cached().is_written) ++count;
  }
  return count;
}

void Contents::sync(Moment begun) {
  shape_.sync(begun);
  for (auto& [index, sector] : sectors_) sector.sync(begun);
}

void Contents::fail_sync(Luck luck) {
  for (auto& [index, sector] : sectors_) {
    if (sector.unsynced.empty()) continue;
    sector.phantom = sector.cached();
    sector.lose_unsynced(luck);
  }
}

void Contents::drop_cache_from(std::uint64_t offset) {
  for (auto& [index, sector] : sectors_) {
    if (index >= offset / sector_bytes) sector.phantom.reset();
  }
}

void Contents::cut_power(Luck luck) {
  shape_.lose_unsynced(luck);
  for (auto& [index, sector] : sectors_) sector.lose_unsynced(luck);
  drop_cache_from(0);
  // What lay past the size that survived must not come back when the file grows.
  wipe_from(size());
  sync(moment_);
}

Contents::Sector& Contents::change(History<Sector>& history) {
  const Sector old = history.cached();
  return history.unsynced.emplace_back(moment_++, old).second;
}

void Contents::wipe_from(std::uint64_t offset) {
  for (auto entry = sectors_.lower_bound(offset / sector_bytes); entry != sectors_.end(); ++entry) {
    const std::size_t kept = entry->first == offset / sector_bytes ? offset % sector_bytes : 0;
    Sector& sector = change(entry->second);
    std::memset(&sector.bytes[kept], 0, sector_bytes - kept);
    if (kept == 0) sector.is_written = false;
  }
}

}  // namespace ramjet::simulation
