#include "store/reserve.h"

#include <algorithm>

#include "runtime/log.h"
#include "runtime/units.h"

namespace ramjet::store {
namespace {

/// Enough for all the entries that the queues' files may lag by, and for the state files.
constexpr std::uint64_t largest_size = 32_MiB;
constexpr Duration refill_delay = 1s;

}  // namespace

Reserve::Reserve(Disk& disk, const Layout& layout)
    : disk_(disk),
      layout_(layout),
      size_(std::min<std::uint64_t>(largest_size, 2 * layout.segment_size())) {}

Task<Result<void>> Reserve::start() {
  auto filled = co_await fill();
  if (filled || !is_out_of_space(filled.error())) co_return filled;
  co_await spend(std::move(filled.error()));
  co_return {};
}

Task<void> Reserve::stop() {
  stopping_.request();
  co_await refilling_.drain();
}

Task<void> Reserve::spend(Error cause) {
  if (!shortage_) log::warn("the disk is full, and sends are refused: {}", cause.message);
  shortage_ = {cause.code, "the disk is full: " + cause.message};
  std::ignore = co_await disk_.remove(layout_.reserve_file());
  if (refilling_.running() == 0) refilling_.spawn(refill());
}

Task<Result<void>> Reserve::fill() {
  const auto file = co_await disk_.open(layout_.reserve_file(), OpenMode::write);
  if (!file) co_return pass_on(file);
  const auto size = co_await (*file)->size();
  if (!size) co_return pass_on(size);
  const auto space = co_await disk_.space(layout_.own_directory());
  if (!space) co_return pass_on(space);

  if (*size < size_ && space->available_bytes < 2 * size_) {
    co_return fail(std::errc::no_space_on_device, "{} has {} bytes free, and needs {}",
                   layout_.root(), space->available_bytes, 2 * size_);
  }
  auto allocated = co_await (*file)->allocate(size_);
  if (!allocated) std::ignore = co_await (*file)->resize(0);
  // Removing a file frees nothing while it is open.
  co_await (*file)->close();
  co_return allocated;
}

Task<void> Reserve::refill() {
  while (co_await stopping_.sleep_for(refill_delay)) {
    if (!co_await fill()) continue;
    log::info("the disk has room again");
    co_return shortage_.reset();
  }
}

}  // namespace ramjet::store
