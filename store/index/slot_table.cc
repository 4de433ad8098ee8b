#include "store/index/slot_table.h"

#include <sys/mman.h>

#include <algorithm>

#include "runtime/assert.h"

namespace ramjet::store::index {

SlotTable::SlotTable(std::uint32_t slots) : changed_pages_((slots - 1) / slots_per_page + 1) {
  // Unlike the allocator, the kernel is sure to zero a page only when it is first touched.
  const std::size_t bytes = slots * sizeof(EntryNumber);
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  RAMJET_ASSERT(memory != MAP_FAILED);
  slots_ = {static_cast<EntryNumber*>(memory), slots};
}

SlotTable::~SlotTable() { munmap(slots_.data(), slots_.size_bytes()); }

Result<void> SlotTable::write_to(const BlockingFile& file) {
  const auto first_slot_of = [&](auto page) {
    return std::min((page - changed_pages_.begin()) * slots_per_page, slots_.size());
  };
  for (auto end = changed_pages_.begin(); end != changed_pages_.end();) {
    const auto begin = std::find(end, changed_pages_.end(), 1);
    end = std::find(begin, changed_pages_.end(), 0);
    const auto run = slots_.first(first_slot_of(end)).subspan(first_slot_of(begin));
    auto written = file.write(Geometry::place_of_slot(first_slot_of(begin)),
                              {reinterpret_cast<const char*>(run.data()), run.size_bytes()});
    if (!written) return written;
  }
  forget_changes();
  return {};
}

Result<bool> SlotTable::is_same_as_in(const BlockingFile& file) const {
  std::vector<EntryNumber> block;
  for (std::size_t first = 0; first < slots_.size(); first += block.size()) {
    block.resize(std::min(64 * slots_per_page, slots_.size() - first));
    const auto read =
        file.read(Geometry::place_of_slot(first),
                  {reinterpret_cast<char*>(block.data()), std::span(block).size_bytes()});
    if (!read) return pass_on(read);
    if (!std::ranges::equal(block, slots_.subspan(first, block.size()))) return false;
  }
  return true;
}

void SlotTable::forget_changes() { std::ranges::fill(changed_pages_, 0); }

}  // namespace ramjet::store::index
