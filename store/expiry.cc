#include "store/expiry.h"

namespace ramjet::store {
namespace {

constexpr std::int64_t step_bytes = 8_MiB;

}  // namespace

Task<void> Expiry::move_start_to(LogOffset start) {
  const Semaphore::Permit alone = co_await moving_.acquire();
  if (start <= log_start()) co_return;
  log_start_.store(start, std::memory_order_release);
  co_await readers_.call_all(&LogReader::forget_below, start);
}

Task<Result<void>> Expiry::remove_expired_segments() {
  const Semaphore::Permit alone = co_await removing_.acquire();
  const auto names = co_await disk_.list(layout_.log_directory());
  if (!names) co_return pass_on(names);
  for (const std::string& name : *names) {
    if (position_in(name).value_or(INT64_MAX) >= log_start()) continue;
    const std::string path = layout_.log_directory() + "/" + name;
    auto done = co_await drop_cache_of(path);
    if (done) done = co_await disk_.remove(path);
    if (done) done = co_await disk_.sync_directory(layout_.log_directory());
    if (!done) co_return done;
  }
  co_return {};
}

/// Most of what a removal costs is freeing the file's pages, which keeps a CPU from the cores. So
/// they go first, in short steps with pauses as long. Cutting the file short instead would also cut
/// a backup that is a hard link to it.
Task<Result<void>> Expiry::drop_cache_of(const std::string& path) {
  const auto file = co_await disk_.open(path, OpenMode::read);
  if (!file) co_return pass_on(file);
  Result<void> done;
  for (std::int64_t kept = layout_.segment_size() - step_bytes; done && kept > 0;
       kept -= step_bytes) {
    const Instant began = now();
    done = co_await (*file)->drop_cache_from(kept);
    if (!co_await hurrying_.sleep_for(now() - began)) break;
  }
  co_await (*file)->close();
  co_return done;
}

}  // namespace ramjet::store
