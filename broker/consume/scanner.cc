#include "broker/consume/scanner.h"

#include <algorithm>

namespace ramjet::broker {
namespace {

using Status = Findings::Status;

/// How far a filtered pull looks before it reports its progress.
constexpr std::size_t filtered_scan_entries = 800;

/// The answer for an offset that has no message.
std::optional<Findings> out_of_range(store::QueueOffset offset, store::QueueRange range) {
  if (range.max == 0) return Findings{Status::queue_is_empty, range, 0};
  if (offset < range.min) return Findings{Status::offset_too_small, range, range.min};
  if (offset == range.max) return Findings{Status::offset_at_end, range, offset};
  if (offset > range.max) return Findings{Status::offset_too_large, range, range.max};
  return std::nullopt;
}

}  // namespace

Scanner::Scanner(store::QueueShard& queues, CatalogView& catalog) : queues_(queues) {
  queues.on_arrival([this](store::QueueId queue) { waiters_.wake(queue); });
  catalog.on_topic_deleted([this](store::TopicId topic) { waiters_.dismiss_topic(topic); });
}

Task<Result<Findings>> Scanner::scan(Scan scan) {
  if (queues_.is_behind()) {
    const Waiters::Waiter waiter(waiters_, scan.queue, scan.connection);
    co_await queues_.catch_up();
    // It would not be dismissed again.
    if (waiter.is_dismissed()) scan.deadline.reset();
  }
  const store::QueueRange range = queues_.range(scan.queue);
  if (scan.offset != range.max || !scan.deadline) co_return co_await look(scan);
  co_return co_await wait_and_look(scan, *out_of_range(scan.offset, range));
}

Task<Result<Findings>> Scanner::look(const Scan& scan) {
  const store::QueueRange range = queues_.range(scan.queue);
  if (auto findings = out_of_range(scan.offset, range)) co_return std::move(*findings);

  const std::size_t reach =
      std::max(scan.max_messages, scan.filter.matches_all() ? 0 : filtered_scan_entries);
  auto entries = co_await queues_.read(scan.queue, scan.offset, reach);
  if (!entries) co_return pass_on(entries);

  store::QueueOffset next_offset = scan.offset;
  std::size_t chosen = 0;
  std::size_t bytes = 0;
  for (const store::QueueEntry entry : *entries) {
    if (chosen == scan.max_messages) break;
    if (scan.filter.matches(entry.tag_code)) {
      bytes += entry.size;
      if (chosen > 0 && bytes > scan.max_bytes) break;
      (*entries)[chosen++] = entry;
    }
    ++next_offset;
  }
  entries->resize(chosen);
  co_return Findings{chosen > 0 ? Status::found : Status::no_match, range, next_offset,
                     std::move(*entries)};
}

/// Arrivals that do not match are passed over, and the pull stays parked.
Task<Result<Findings>> Scanner::wait_and_look(Scan& scan, Findings nothing) {
  Waiters::Waiter waiter(waiters_, scan.queue, scan.connection);
  Findings latest = nothing;
  while (!waiter.is_dismissed()) {
    if (scan.offset == queues_.range(scan.queue).max) {
      if (co_await waiter.wait_until(*scan.deadline)) continue;
    } else {
      auto findings = co_await look(scan);
      if (!findings) co_return std::move(findings);
      latest = std::move(*findings);
      scan.offset = latest.next_offset;
      if (latest.status == Status::no_match && now() < *scan.deadline) continue;
    }
    latest.has_waited = true;
    co_return std::move(latest);
  }
  co_return std::move(nothing);
}

}  // namespace ramjet::broker
