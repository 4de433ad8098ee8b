#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "broker/catalog/tables.h"

namespace ramjet::broker {

/// Part of a table, or all of it if there is no total.
template <typename Config>
struct Page {
  std::vector<Config> configs;
  std::optional<std::int32_t> total;
};

/// `request` asks for all topics or all groups. It starts again if the table has changed.
template <typename Config, typename Request>
Page<Config> page_of(const Table<Config>& table, const Request& request) {
  constexpr std::int32_t max_page_entries = 2000;
  const auto total = static_cast<std::int32_t>(table.entries.size());
  Page<Config> page;
  std::int32_t first = 0;
  std::int32_t count = total;
  if (request.first_index || request.max_count || !request.data_version.empty()) {
    page.total = total;
    const bool is_stale = !request.data_version.empty() &&
                          protocol::parse_data_version(request.data_version) != table.version;
    first = is_stale ? 0 : std::clamp(request.first_index.value_or(0), 0, total);
    count = std::clamp(request.max_count.value_or(max_page_entries), 1, max_page_entries);
    // RocketMQ's requesters stop one short of the total, and would never ask for a last page of
    // one.
    if (total - first <= count + 1) count = total - first;
  }
  auto next = std::next(table.entries.begin(), first);
  for (; count > 0; --count, ++next) page.configs.push_back(*next->second);
  return page;
}

}  // namespace ramjet::broker
