#include "broker/offsets/slave_offsets.h"

#include <set>

#include "protocol/bodies/routes.h"
#include "protocol/client.h"
#include "protocol/messages/nameserver.h"
#include "runtime/log.h"

namespace ramjet::broker {
namespace {

constexpr Duration name_server_timeout = 1s;
constexpr Duration slave_timeout = 3s;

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

}  // namespace ramjet::broker
