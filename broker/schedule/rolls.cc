#include "broker/schedule/rolls.h"

#include <algorithm>
#include <map>
#include <string>
#include <tuple>

#include "broker/append/held_records.h"
#include "protocol/properties.h"
#include "protocol/text.h"

namespace ramjet::broker {
namespace {

namespace property = protocol::property;
using Entries = std::span<const QueueCursor::Entry>;

/// A copy says when its original went into the wheel, by a clock that may lag this much.
constexpr std::int64_t wheel_lag_ms = 5000;
/// A producer can forge the properties of a copy.
constexpr std::int64_t longest_search_entries = 1'000'000;

/// What a copy shares with its original. The timer's key comes first.
using Identity = std::tuple<std::int64_t, std::int64_t, std::uint32_t, std::string>;
/// With their own log offsets.
using Copies = std::map<Identity, store::LogOffset>;

Identity identity_of(const store::QueueEntry& entry, const protocol::RecordView& timer) {
  const protocol::Properties properties(timer.properties);
  return {entry.tag_code, timer.born_time_ms, timer.body_crc,
          fmt::format("{} {}", properties.find(property::unique_key),
                      properties.find(property::recalled_key))};
}

bool has_key(const Copies& copies, std::int64_t key) {
  const auto next = copies.lower_bound({key, INT64_MIN, 0, ""});
  return next != copies.end() && std::get<0>(next->first) == key;
}

/// Calls `visit(entry, record)` for those that can be read.
template <typename Visit>
Task<Result<void>> read_each(store::Store& store, Entries entries, Visit visit) {
  while (!entries.empty()) {
    HeldRecords step;
    const Entries taken = step.fill_from(entries);
    if (auto read = co_await step.read(store); !read) co_return read;
    for (std::size_t i = 0; i < taken.size(); ++i) {
      if (step.records()[i]) visit(taken[i], *step.records()[i]);
    }
    co_await next_turn();
  }
  co_return {};
}

/// An entry that cannot be read counts as stored before.
Task<bool> is_stored_after(store::Store& store, store::QueueId queue, store::QueueOffset offset,
                           std::int64_t time_ms) {
  const auto entry = co_await store.entries_of(queue, offset, 1);
  if (!entry || entry->empty() || entry->front().is_void()) co_return false;
  const auto stored_ms = co_await store.reader(this_core()).store_time_of(entry->front());
  co_return stored_ms.value_or(0) - wheel_lag_ms > time_ms;
}

Task<store::QueueOffset> first_stored_after(store::Store& store, store::QueueId queue,
                                            store::QueueRange range, std::int64_t time_ms) {
  while (range.min < range.max) {
    const store::QueueOffset middle = range.min + (range.max - range.min) / 2;
    if (co_await is_stored_after(store, queue, middle, time_ms)) {
      range.max = middle;
    } else {
      range.min = middle + 1;
    }
  }
  co_return range.min;
}

/// Goes back through the queue from the time at which they went into the wheel.
Task<Result<void>> find_originals(store::Store& store, store::QueueId timers, std::int64_t time_ms,
                                  Copies copies, std::vector<store::LogOffset>& found) {
  const store::QueueRange range = co_await store.range_of(timers);
  store::QueueOffset end = co_await first_stored_after(store, timers, range, time_ms);
  const store::QueueOffset limit = std::max(range.min, end - longest_search_entries);
  while (end > limit && !copies.empty()) {
    const store::QueueOffset start = std::max(limit, end - QueueCursor::entries_per_read);
    QueueCursor cursor{timers, start};
    auto entries = co_await cursor.read(store);
    if (!entries) co_return pass_on(entries);
    std::erase_if(*entries, [&](const QueueCursor::Entry& entry) {
      return entry.queue_offset >= end || !has_key(copies, entry.tag_code);
    });
    std::ranges::reverse(*entries);
    const auto match = [&](const store::QueueEntry& entry, const protocol::RecordView& timer) {
      const auto copy = copies.find(identity_of(entry, timer));
      if (copy == copies.end() || entry.log_offset >= copy->second) return;
      found.push_back(entry.log_offset);
      copies.erase(copy);
    };
    if (auto read = co_await read_each(store, *entries, match); !read) co_return read;
    end = start;
  }
  co_return {};
}

}  // namespace

Task<Result<std::vector<store::LogOffset>>> find_rolled(store::Store& store, store::QueueId timers,
                                                        Entries entries) {
  std::map<std::int64_t, Copies> by_wheel_time;
  const auto note = [&](const store::QueueEntry& entry, const protocol::RecordView& timer) {
    const protocol::Properties properties(timer.properties);
    // Ramjet's own copies do name their originals.
    if (timer.prepared_transaction_offset != 0 ||
        properties.find(property::timer_roll_times).empty())
      return;
    const auto time_ms =
        protocol::parse_integer<std::int64_t>(properties.find(property::timer_enqueue_ms));
    if (time_ms) by_wheel_time[*time_ms].emplace(identity_of(entry, timer), entry.log_offset);
  };
  auto done = co_await read_each(store, entries, note);

  std::vector<store::LogOffset> found;
  for (auto& [time_ms, copies] : by_wheel_time) {
    if (done) done = co_await find_originals(store, timers, time_ms, std::move(copies), found);
  }
  if (!done) co_return pass_on(done);
  co_return std::move(found);
}

}  // namespace ramjet::broker
