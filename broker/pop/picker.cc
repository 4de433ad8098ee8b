#include "broker/pop/picker.h"

#include <algorithm>

#include "broker/filter/sql_program.h"

namespace ramjet::broker::pop {

Task<Result<Picking>> Picker::pick(Order order) {
  constexpr std::size_t filtered_reach = 800;
  const protocol::TagFilter* tags = order.filter != nullptr ? &order.filter->tags : nullptr;
  const sql::Program* sql = order.filter != nullptr ? order.filter->sql.get() : nullptr;
  const bool takes_all = sql == nullptr && (tags == nullptr || tags->matches_all());
  const auto entries = co_await queues_.read(order.queue, order.start,
                                             takes_all ? order.max_messages : filtered_reach);
  if (!entries) co_return pass_on(entries);

  Picking picking{.next = order.start};
  picking.entries.reserve(std::min(order.max_messages, entries->size()));
  std::size_t bytes = 0;
  std::vector<bool> passes;
  for (std::size_t i = 0; i < entries->size() && picking.entries.size() < order.max_messages; ++i) {
    const store::QueueEntry& entry = (*entries)[i];
    if (sql != nullptr && i == passes.size()) {
      const auto more = co_await sift(*sql, std::span(*entries).subspan(i));
      if (!more && i == 0) co_return pass_on(more);
      if (!more) break;
      passes.insert(passes.end(), more->begin(), more->end());
    }
    const bool is_wanted = !entry.is_void() && (tags == nullptr || tags->matches(entry.tag_code)) &&
                           (sql == nullptr || passes[i]) &&
                           (order.tenancy == nullptr || !order.tenancy->is_logged(picking.next));
    if (is_wanted) {
      bytes += entry.size;
      if (bytes > order.max_bytes && !(order.needs_one && picking.entries.empty())) break;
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
  while (count < std::min<std::size_t>(entries.size(), 32) && bytes < 256_KiB &&
         !entries[count].is_void()) {
    bytes += entries[count++].size;
  }
  const Semaphore::Permit reservation = co_await sifting_.acquire(bytes);
  const auto records = co_await log_.read(entries.first(count));
  if (!records) co_return pass_on(records);

  std::vector<bool> verdicts;
  std::string_view rest = records->view();
  Instant turn_ends = now() + 500us;
  for (const store::QueueEntry& entry : entries.first(count)) {
    const auto record = log_.check(rest, entry);
    if (!record && verdicts.empty()) co_return pass_on(record);
    if (!record) break;
    verdicts.push_back(filter.matches(record->properties));
    rest.remove_prefix(entry.size);
    if (now() < turn_ends) continue;
    co_await next_turn();
    turn_ends = now() + 500us;
  }
  co_return verdicts;
}

}  // namespace ramjet::broker::pop
