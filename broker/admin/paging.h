#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "broker/catalog/tables.h"
#include "protocol/codes.h"
#include "runtime/units.h"

namespace ramjet::broker {

/// Part of a table, or all of it if there is no total.
template <typename Config>
struct Page {
  std::vector<Config> configs;
  std::optional<std::int32_t> total;
};

inline constexpr std::int32_t max_page_entries = 2000;

/// For a replica, which must get through a table however its entries change or swell.
template <typename Config>
Page<Config> page_after(const Table<Config>& table, const std::string& name) {
  // Even with every byte escaped, it fits a frame.
  constexpr std::size_t max_free_text_bytes = 1_MiB;
  constexpr std::size_t punctuation_bytes = 6;
  Page<Config> page;
  std::size_t bytes = 0;
  for (auto next = table.entries.upper_bound(name); next != table.entries.end(); ++next) {
    const Config& config = page.configs.emplace_back(*next->second);
    for (const auto* members : {&config.attributes, &config.other_members}) {
      for (const auto& [key, text] : *members)
        bytes += key.size() + text.size() + punctuation_bytes;
    }
    if (std::ssize(page.configs) == max_page_entries || bytes > max_free_text_bytes) break;
  }
  return page;
}

/// The place in the journal that goes with a page, if the request is a replica's.
template <typename Request>
Result<std::optional<store::QueueOffset>> journal_place_for(const Tables& tables,
                                                            const Request& request) {
  if (!request.is_copy.value_or(false)) return std::nullopt;
  if (tables.coverage != Coverage::gapped) return tables.journal_end;
  return fail(protocol::ResponseCode::service_not_available,
              "this broker is a replica, and has yet to copy the topics and groups itself");
}

/// `request` asks for all topics or all groups. It starts again if the table has changed.
template <typename Config, typename Request>
Page<Config> page_of(const Table<Config>& table, const Request& request) {
  if (request.is_copy.value_or(false)) return page_after(table, request.after);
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
