#include "broker/offsets/offset_exchange.h"

#include <algorithm>
#include <map>
#include <set>

#include "protocol/bodies/routes.h"
#include "protocol/client.h"
#include "protocol/messages/nameserver.h"
#include "runtime/blocking.h"
#include "runtime/log.h"

namespace ramjet::broker {
namespace {

constexpr Duration name_server_timeout = 1s;
constexpr Duration slave_timeout = 3s;

/// Of "queue:offset,", and of an entry's punctuation.
constexpr std::size_t max_number_pair_bytes = 33;

Duration time_until(Instant deadline) { return std::max<Duration>(deadline - now(), 1ms); }

Task<void> add_slaves(const Options* options, Endpoint name_server, std::set<std::string>* slaves) {
  const Instant deadline = now() + name_server_timeout;
  const auto client =
      co_await protocol::Client::connect(name_server, name_server_timeout, options->security);
  // Registration tells of a name server that is down.
  if (!client) co_return;
  const auto response = co_await (*client)->connection().call(
      protocol::GetMemberGroupRequest{options->cluster, options->name}, time_until(deadline));
  co_await (*client)->close();
  const auto group = response ? protocol::parse_member_group(response->body) : pass_on(response);
  if (!group) {
    log::info("name server {} does not name this broker's slaves: {}", name_server.text(),
              group.error().message);
    co_return;
  }
  for (const auto& [id, address] : group->addresses) {
    if (id != protocol::master_id) slaves->insert(address);
  }
}

Task<Result<OffsetCopy>> ask_slave(const Options& options, const std::string& address) {
  const Instant deadline = now() + slave_timeout;
  const auto endpoint = Endpoint::parse(address);
  if (!endpoint) co_return pass_on(endpoint);
  const auto client =
      co_await protocol::Client::connect(*endpoint, slave_timeout, options.security);
  if (!client) co_return pass_on(client);
  auto copy = co_await ask_for_offsets((*client)->connection(), 0, deadline);
  co_await (*client)->close();
  co_return std::move(copy);
}

Task<void> add_offsets(const Options* options, std::string slave, std::vector<OffsetCopy>* copies) {
  auto copy = co_await ask_slave(*options, slave);
  if (copy) co_return copies->push_back(std::move(*copy));
  log::warn("consumers may repeat what they have read from slave {}: {}", slave,
            copy.error().message);
}

}  // namespace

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

Task<std::vector<OffsetCopy>> ask_slaves_for_offsets(const Options& options, Endpoint advertised) {
  Gate asking;
  std::set<std::string> slaves;
  for (const Endpoint& name_server : options.nameservers) {
    asking.spawn(add_slaves(&options, name_server, &slaves));
  }
  co_await asking.drain();
  // It may have been a slave itself until a moment ago.
  slaves.erase(advertised.text());

  std::vector<OffsetCopy> copies;
  for (const std::string& slave : slaves) asking.spawn(add_offsets(&options, slave, &copies));
  co_await asking.drain();
  co_return std::move(copies);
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
