#include "broker/consume/sieve.h"

#include "protocol/record.h"

namespace ramjet::broker {
namespace {

using Entries = std::span<const store::QueueEntry>;

/// How much one pull reads before it reports its progress, and how much of that at once.
constexpr std::size_t pull_bytes = 4_MiB;
constexpr std::size_t step_bytes = 256_KiB;

/// A long filter on long properties lets the core's other work go first after this long.
constexpr Duration longest_turn = 500us;

struct Step {
  Entries entries;
  std::size_t bytes = 0;
};

Step first_step(Entries entries, std::size_t max_count) {
  Step step;
  for (const store::QueueEntry& entry : entries.first(std::min(max_count, entries.size()))) {
    if (step.bytes > 0 && step.bytes + entry.size > step_bytes) break;
    step = {entries.first(step.entries.size() + 1), step.bytes + entry.size};
  }
  return step;
}

}  // namespace

Scan Sieve::widened(Scan pull) {
  pull.max_messages = std::max(pull.max_messages, Scan::filtered_reach);
  pull.max_bytes = std::max(pull.max_bytes, pull_bytes);
  return pull;
}

Task<Result<Findings>> Sieve::sift(const sql::Program& filter, const Scan& pull,
                                   Findings candidates) {
  Entries rest = candidates.entries;
  Findings matches{.status = Findings::Status::no_match,
                   .range = candidates.range,
                   .next_offset = candidates.next_offset - std::ssize(rest),
                   .has_waited = candidates.has_waited};
  std::size_t matched_bytes = 0;
  // The steps start small, so that a filter which passes most reads little that it does not send.
  for (std::size_t max_count = pull.max_messages; !rest.empty();
       max_count = std::min(2 * max_count, rest.size())) {
    Step step = first_step(rest, max_count);
    const Semaphore::Permit reservation = co_await budget_.acquire(step.bytes);
    auto records = co_await log_.read(step.entries);
    if (!records && matches.next_offset > pull.offset) co_return matches;
    if (!records) {
      // The first may lie in front of the unreadable place.
      step = first_step(rest, 1);
      records = co_await log_.read(step.entries);
    }
    if (!records) co_return pass_on(records);
    rest = rest.subspan(step.entries.size());

    std::string_view unread = records->view();
    Instant turn_ends = now() + longest_turn;
    for (const store::QueueEntry& entry : step.entries) {
      const auto record = log_.check(unread, entry);
      if (!record && matches.next_offset > pull.offset) co_return matches;
      if (!record) co_return pass_on(record);
      unread.remove_prefix(entry.size);
      if (filter.matches(record->properties)) {
        matched_bytes += entry.size;
        if (!matches.entries.empty() && matched_bytes > pull.max_bytes) co_return matches;
        matches.entries.push_back(entry);
        matches.offsets.push_back(matches.next_offset);
        matches.status = Findings::Status::found;
      }
      ++matches.next_offset;
      if (matches.entries.size() == pull.max_messages) co_return matches;
      if (now() < turn_ends) continue;
      co_await next_turn();
      turn_ends = now() + longest_turn;
    }
    if (!rest.empty()) co_await next_turn();
  }
  co_return matches;
}

}  // namespace ramjet::broker
