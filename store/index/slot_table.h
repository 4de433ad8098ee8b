#pragma once

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "runtime/big_endian.h"
#include "store/index/blocking_file.h"
#include "store/index/format.h"

namespace ramjet::store::index {

/// The slots of the file that is being filled, in memory. Only the pages in use take any.
class SlotTable {
 public:
  explicit SlotTable(std::uint32_t slots);
  SlotTable(const SlotTable&) = delete;
  SlotTable& operator=(const SlotTable&) = delete;
  ~SlotTable();

  EntryNumber newest_in(std::uint32_t slot) const { return swap_bytes(slots_[slot]); }

  void prefetch(std::uint32_t slot) const { __builtin_prefetch(&slots_[slot], 1); }

  /// Yields the entry that was the newest.
  EntryNumber push(std::uint32_t slot, EntryNumber entry) {
    changed_pages_[slot / slots_per_page] = 1;
    return swap_bytes(std::exchange(slots_[slot], swap_bytes(entry)));
  }

  /// Writes the pages that have changed.
  Result<void> write_to(const BlockingFile& file);
  void forget_changes();

  Result<bool> is_same_as_in(const BlockingFile& file) const;

 private:
  static constexpr std::size_t slots_per_page = 1024;

  /// Big-endian, as in the file.
  std::span<EntryNumber> slots_;
  std::vector<std::uint8_t> changed_pages_;
};

}  // namespace ramjet::store::index
