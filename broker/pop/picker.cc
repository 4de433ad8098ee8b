#include "broker/pop/picker.h"

#include <algorithm>

#include "broker/filter/sql_program.h"

namespace ramjet::broker::pop {
namespace {

/// How many entries one pick looks through for those that pass a filter.
constexpr std::size_t filtered_reach = 800;

// An SQL filter needs the records, which are read this many at a time.
constexpr std::size_t sifted_records = 32;
constexpr std::size_t sifted_bytes = 256_KiB;
/// A filter may be slow, and must not hold up its core.
constexpr Duration longest_sifting_turn = 500us;

}  // namespace

Task<Result<Picking>> Picker::pick(Criteria criteria) {
  const protocol::TagFilter* tags = criteria.filter != nullptr ? &criteria.filter->tags : nullptr;
  const sql::Program* sql = criteria.filter != nullptr ? criteria.filter->sql.get() : nullptr;
  const bool takes_all = sql == nullptr && (tags == nullptr || tags->matches_all());
  const auto entries = co_await queues_.read(criteria.queue, criteria.start,
                                             takes_all ? criteria.max_messages : filtered_reach);
  if (!entries) co_return pass_on(entries);

  Picking picking{.next = criteria.start};
  picking.entries.reserve(std::min(criteria.max_messages, entries->size()));
  std::size_t bytes = 0;
  std::vector<bool> passes;
  for (std::size_t i = 0; i < entries->size() && picking.entries.size() < criteria.max_messages;
       ++i) {
    const store::QueueEntry& entry = (*entries)[i];
    if (sql != nullptr && i == passes.size()) {
      const auto more = co_await sift(*sql, std::span(*entries).subspan(i));
      if (!more && i == 0) co_return pass_on(more);
      if (!more) break;
      passes.insert(passes.end(), more->begin(), more->end());
    }
    const bool is_wanted =
        !entry.is_void() && (tags == nullptr || tags->matches(entry.tag_code)) &&
        (sql == nullptr || passes[i]) &&
        (criteria.tenancy == nullptr || !criteria.tenancy->is_logged(picking.next));
    if (is_wanted) {
      bytes += entry.size;
      if (bytes > criteria.max_bytes && !(criteria.needs_one && picking.entries.empty())) break;
      picking.entries.push_back(entry);
      picking.offsets.push_back(picking.next);
    }
    ++picking.next;
  }
  co_return picking;
}

/// Yields a verdict on each of the first few.
Task<Result<std::vector<bool>>> Picker::sift(const sql::Program& filter,
                                             std::span<const store::QueueEntry> entries) {
  if (entries.front().is_void()) co_return std::vector{false};
  std::size_t count = 0;
  std::size_t bytes = 0;
  while (count < std::min(entries.size(), sifted_records) && bytes < sifted_bytes &&
         !entries[count].is_void()) {
    bytes += entries[count++].size;
  }
  const Semaphore::Permit reservation = co_await sifting_.acquire(bytes);
  const auto records = co_await log_.read(entries.first(count));
  if (!records) co_return pass_on(records);

  std::vector<bool> verdicts;
  std::string_view rest = records->view();
  Instant turn_ends = now() + longest_sifting_turn;
  for (const store::QueueEntry& entry : entries.first(count)) {
    const auto record = log_.check(rest, entry);
    if (!record && verdicts.empty()) co_return pass_on(record);
    if (!record) break;
    verdicts.push_back(filter.matches(record->properties));
    rest.remove_prefix(entry.size);
    if (now() < turn_ends) continue;
    co_await next_turn();
    turn_ends = now() + longest_sifting_turn;
  }
  co_return verdicts;
}

}  // namespace ramjet::broker::pop
