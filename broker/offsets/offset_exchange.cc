#include "broker/offsets/offset_exchange.h"

#include <algorithm>
#include <map>

#include "runtime/blocking.h"

namespace ramjet::broker {
namespace {

/// Of "queue:offset,", and of an entry's punctuation.
constexpr std::size_t max_number_pair_bytes = 33;

}  // namespace

Duration time_until(Instant deadline) { return std::max<Duration>(deadline - now(), 1ms); }

Task<Result<OffsetCopy>> ask_for_offsets(protocol::Connection& broker, std::int64_t since,
                                         Instant deadline) {
  constexpr std::string_view context = "cannot copy the consumer offsets";
  OffsetCopy copy;
  protocol::GetAllConsumerOffsetsRequest request{.since = since};
  do {
    if (now() >= deadline) co_return fail(std::errc::timed_out, "{} in time", context);
    const auto response = co_await broker.call(request, time_until(deadline));
    if (!response) co_return pass_on(response, context);
    auto page = co_await run_blocking(
        [&] { return protocol::parse_consumer_offset_table(response->body); });
    if (!page) co_return pass_on(page, context);
    // Only the first page's version and time hold for all of them.
    if (request.after.empty()) copy = {{.version = page->version}, response->as_of};
    std::ranges::move(page->entries, std::back_inserter(copy.table.entries));
    request.after = response->last;
  } while (!request.after.empty());
  co_return std::move(copy);
}

std::vector<protocol::ConsumerOffsets> merged(std::vector<protocol::ConsumerOffsets> parts) {
  std::map<std::pair<std::string, std::string>, std::map<std::int32_t, std::int64_t>> joined;
  for (auto& part : parts) joined[{part.topic, part.group}].merge(part.by_queue);
  std::vector<protocol::ConsumerOffsets> entries;
  entries.reserve(joined.size());
  for (auto& [names, by_queue] : joined)
    entries.push_back({names.first, names.second, std::move(by_queue)});
  return entries;
}

protocol::AllConsumerOffsetsResponse response_to(
    const protocol::GetAllConsumerOffsetsRequest& request, OffsetCopy copy,
    std::size_t page_bytes) {
  std::vector<protocol::ConsumerOffsets>& entries = copy.table.entries;
  const std::size_t split = request.after.find('@');
  if (split != std::string::npos) {
    const std::string topic = request.after.substr(0, split);
    const std::string group = request.after.substr(split + 1);
    std::erase_if(entries, [&](const protocol::ConsumerOffsets& entry) {
      return std::tie(entry.topic, entry.group) <= std::tie(topic, group);
    });
  }
  entries = merged(std::move(entries));

  std::string last;
  std::size_t bytes = 0;
  for (std::size_t i = 0; request.since && i + 1 < entries.size(); ++i) {
    const auto& [topic, group, by_queue] = entries[i];
    bytes += topic.size() + group.size() + (by_queue.size() + 1) * max_number_pair_bytes;
    if (bytes < page_bytes) continue;
    last = fmt::format("{}@{}", topic, group);
    entries.resize(i + 1);
  }
  return {copy.as_of, std::move(last), to_json(copy.table)};
}

}  // namespace ramjet::broker
