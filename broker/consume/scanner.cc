#include "broker/consume/scanner.h"

#include <algorithm>

namespace ramjet::broker {
namespace {

using Status = Findings::Status;

/// A promotion settles the doubt, and wakes nobody.
constexpr Duration longest_wait_in_doubt = 1s;

/// The answer for an offset that has no message.
std::optional<Findings> out_of_range(store::QueueOffset offset, store::QueueRange range) {
  if (range.max == 0) return Findings{Status::queue_is_empty, range, 0};
  if (offset < range.min) return Findings{Status::offset_too_small, range, range.min};
  if (offset == range.max) return Findings{Status::offset_at_end, range, offset};
  if (offset > range.max) return Findings{Status::offset_too_large, range, range.max};
  return std::nullopt;
}

bool moves(const Findings& findings, store::QueueOffset asked) {
  return findings.status == Status::offset_too_small ||
         findings.status == Status::offset_too_large ||
         (findings.status == Status::queue_is_empty && asked != 0);
}

}  // namespace

Scanner::Scanner(const Standing& standing, store::QueueShard& queues, CatalogView& catalog,
                 ConsumerOffsets& offsets, CoreId core)
    : standing_(standing),
      queues_(queues),
      offsets_(offsets),
      marks_(offsets.marks(core)),
      footprints_(offsets.footprints(core)) {
  queues.on_arrival([this](store::QueueId queue) { waiters_.wake(queue); });
  catalog.on_topic_deleted([this](store::TopicId topic) { waiters_.dismiss_topic(topic); });
}

Task<Result<Findings>> Scanner::scan(Scan scan) {
  // Asked first, because a new master's queues are complete only once they have caught up.
  const bool was_master = standing_.is_master();
  const store::QueueOffset asked = scan.offset;
  if (queues_.is_behind()) {
    const Waiters::Waiter waiter(waiters_, scan.queue, scan.group, scan.connection);
    co_await queues_.catch_up();
    // It would not be dismissed again.
    if (waiter.is_dismissed()) scan.deadline.reset();
  }
  if (auto reset = take_mark(scan)) co_return std::move(*reset);
  const store::QueueRange range = queues_.range(scan.queue);
  const bool is_in_range = scan.offset >= range.min && scan.offset <= range.max;
  if (!is_in_range && !(was_master && standing_.is_undisputed())) {
    co_return co_await stay_in_doubt(scan);
  }

  if (is_in_range) footprints_.note_pull(scan.queue, scan.group, scan.connection, scan.offset);
  auto findings = scan.offset != range.max || !scan.deadline
                      ? co_await look(scan)
                      : co_await wait_and_look(scan, *out_of_range(scan.offset, range));
  // The queue may have expired or started again meanwhile.
  if (findings && moves(*findings, asked) && !standing_.is_undisputed()) {
    co_return Findings{Status::offset_in_doubt, findings->range, asked};
  }
  co_return std::move(findings);
}

/// To move a consumer could have it skip or repeat messages, so it is left to ask again.
Task<Findings> Scanner::stay_in_doubt(const Scan& scan) {
  if (scan.deadline) {
    Waiters::Waiter waiter(waiters_, scan.queue, scan.group, scan.connection);
    co_await waiter.wait_until(std::min(*scan.deadline, now() + longest_wait_in_doubt));
  }
  co_return Findings{Status::offset_in_doubt, queues_.range(scan.queue), scan.offset};
}

void Scanner::reset(const ConsumerOffsets::Key& key, store::QueueOffset target,
                    const ResetMarks::Connections& broadcasters) {
  ResetMarks::Connections audience = waiters_.wake_group(key.queue, key.group);
  for (const protocol::ConnectionId connection : broadcasters) {
    if (!audience.contains(connection)) audience.insert(connection);
  }
  offsets_.reset(key, target, std::move(audience));
}

std::optional<Findings> Scanner::take_mark(const Scan& scan) {
  if (marks_.is_empty() || !standing_.is_undisputed()) return std::nullopt;
  const auto target = marks_.take(scan.queue, scan.group, scan.connection, scan.offset);
  if (!target) return std::nullopt;
  return Findings{Status::offset_reset, queues_.range(scan.queue), *target};
}

Task<Result<Findings>> Scanner::look(const Scan& scan) {
  const store::QueueRange range = queues_.range(scan.queue);
  if (auto findings = out_of_range(scan.offset, range)) co_return std::move(*findings);

  const std::size_t reach =
      std::max(scan.max_messages, scan.filter.matches_all() ? 0 : Scan::filtered_reach);
  auto entries = co_await queues_.read(scan.queue, scan.offset, reach);
  if (!entries) co_return pass_on(entries);
  // They have expired meanwhile.
  if (entries->empty()) co_return *out_of_range(scan.offset, queues_.range(scan.queue));

  store::QueueOffset next_offset = scan.offset;
  std::vector<store::QueueOffset> offsets;
  offsets.reserve(std::min(entries->size(), scan.max_messages));
  std::size_t chosen = 0;
  std::size_t bytes = 0;
  for (const store::QueueEntry entry : *entries) {
    if (chosen == scan.max_messages) break;
    // The sieve counts on candidates with no gap between them.
    if (entry.is_void() && chosen > 0) break;
    if (!entry.is_void() && scan.filter.matches(entry.tag_code)) {
      bytes += entry.size;
      if (chosen > 0 && bytes > scan.max_bytes) break;
      (*entries)[chosen++] = entry;
      offsets.push_back(next_offset);
    }
    ++next_offset;
  }
  entries->resize(chosen);
  footprints_.note_pull(scan.queue, scan.group, scan.connection, next_offset);
  co_return Findings{chosen > 0 ? Status::found : Status::no_match, range, next_offset,
                     std::move(*entries), std::move(offsets)};
}

/// Arrivals that do not match are passed over, and the pull stays parked.
Task<Result<Findings>> Scanner::wait_and_look(Scan& scan, Findings nothing) {
  Waiters::Waiter waiter(waiters_, scan.queue, scan.group, scan.connection);
  Findings latest = nothing;
  while (!waiter.is_dismissed()) {
    if (auto reset = take_mark(scan)) co_return std::move(*reset);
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
