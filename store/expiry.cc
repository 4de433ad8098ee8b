#include "store/expiry.h"

namespace ramjet::store {
namespace {

constexpr std::int64_t step_bytes = 8_MiB;
constexpr Duration copying_lasts = 10s;

}  // namespace

Task<void> Expiry::move_start_to(LogOffset start) {
  const Semaphore::Permit alone = co_await moving_.acquire();
  if (start <= log_start()) co_return;
  log_start_.store(start, std::memory_order_release);
  co_await readers_.call_all(&LogReader::forget_below, start);
}

void Expiry::note_copying(LogOffset offset) {
  if (offset > lowest_copied()) return;
  lowest_copied_ = offset;
  copied_until_ = now() + copying_lasts;
}

Task<Result<void>> Expiry::remove_expired_segments() {
  const Semaphore::Permit alone = co_await removing_.acquire();
  const auto names = co_await disk_.list(layout_.log_directory());
  if (!names) co_return pass_on(names);
  for (const std::string& name : *names) {
    if (position_in(name).value_or(INT64_MAX) >= log_start()) continue;
    const std::string path = layout_.log_directory() + "/" + name;
    const auto file = co_await disk_.open(path, OpenMode::write);
    auto done = co_await disk_.remove(path);
    if (done) done = co_await disk_.sync_directory(layout_.log_directory());
    if (!done) co_return done;
    if (file) co_await free_slowly(**file);
  }
  co_return {};
}

/// Freeing a segment's pages at once keeps a CPU from the cores, and discarding its blocks at once
/// holds up the log's syncs. So both go in short steps, with pauses as long. If a backup links to
/// the file or is reading it, only its pages do.
Task<void> Expiry::free_slowly(File& removed) {
  const bool may_cut = co_await removed.is_orphan();
  for (std::int64_t kept = layout_.segment_size() - step_bytes; kept > 0; kept -= step_bytes) {
    const Instant began = now();
    const auto freed =
        may_cut ? co_await removed.resize(kept) : co_await removed.drop_cache_from(kept);
    if (!freed || !co_await hurrying_.sleep_for(now() - began)) break;
  }
  co_await removed.close();
}

}  // namespace ramjet::store
