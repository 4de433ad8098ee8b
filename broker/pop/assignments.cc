#include "broker/pop/assignments.h"

#include <algorithm>
#include <set>

#include "broker/role/refusal.h"
#include "protocol/bodies/routes.h"
#include "protocol/client.h"
#include "protocol/messages/nameserver.h"

namespace ramjet::broker {
namespace {

using protocol::MessageQueue;

constexpr Duration route_lifetime = 1s;
constexpr Duration route_timeout = 1s;

/// The queues of the member with that place among `members`, by one of RocketMQ's two strategies.
void add_share(std::set<MessageQueue>& share, const std::vector<MessageQueue>& queues,
               std::size_t place, std::size_t members, bool in_turns) {
  const std::size_t each = queues.size() / members;
  const std::size_t extra = queues.size() % members;
  const std::size_t first = place * each + std::min(place, extra);
  for (std::size_t i = 0; i < each + (place < extra ? 1 : 0); ++i) {
    share.insert(queues[in_turns ? place + i * members : first + i]);
  }
}

std::vector<MessageQueue> share_of(const protocol::AssignmentQuery& query,
                                   const protocol::RequestMode& mode,
                                   const std::vector<MessageQueue>& queues,
                                   const std::set<std::string>& clients) {
  std::set<MessageQueue> share;
  const std::size_t place = std::distance(clients.begin(), clients.find(query.client_id));
  const std::size_t count = clients.size();
  if (mode.pops && (mode.shared <= 0 || std::cmp_greater_equal(mode.shared, count - 1))) {
    for (const MessageQueue& queue : queues) share.insert({queue.topic, queue.broker_name, -1});
  } else if (place < count && mode.pops && count > queues.size()) {
    share.insert(queues[place % queues.size()]);
  } else if (place < count) {
    for (std::int32_t next = 0; next <= (mode.pops ? mode.shared : 0); ++next) {
      add_share(share, queues, (place + next) % count, count, query.strategy == "AVG_BY_CIRCLE");
    }
  }
  return {share.begin(), share.end()};
}

}  // namespace

void Assignments::register_with(protocol::Router& router) {
  router.add<protocol::QueryAssignmentRequest>(*this);
  router.add<protocol::SetRequestModeRequest>(*this);
  router.add<protocol::GetRequestModesRequest>(*this);
}

Task<Result<protocol::BodyResponse>> Assignments::handle(protocol::QueryAssignmentRequest request) {
  auto query = protocol::parse_assignment_query(request.body);
  if (!query) co_return pass_on(query);
  co_return co_await call_on(catalog_core, *this, &Assignments::assign, std::move(*query));
}

Task<Result<void>> Assignments::handle(protocol::SetRequestModeRequest request) {
  if (!standing_.is_master()) co_return replica_takes_no("changes to request modes");
  auto mode = protocol::parse_request_mode(request.body);
  if (!mode) co_return pass_on(mode);
  co_return co_await call_on(catalog_core, modes_, &RequestModeTable::set, std::move(*mode));
}

Task<Result<protocol::BodyResponse>> Assignments::handle(
    protocol::GetRequestModesRequest /*request*/) {
  co_return protocol::BodyResponse{co_await call_on(catalog_core, modes_, &RequestModeTable::text)};
}

Task<Result<protocol::BodyResponse>> Assignments::assign(protocol::AssignmentQuery query) {
  const Queues queues = co_await queues_of(query.topic);
  const protocol::RequestMode mode = modes_.find(query.topic, query.group);
  const MemberView::Group* members = members_.view().find_group(query.group);
  std::optional<Queues> share;
  if (!queues.empty() && query.broadcasts) {
    share = queues;
  } else if (!queues.empty() && members != nullptr &&
             (query.strategy == "AVG" || query.strategy == "AVG_BY_CIRCLE")) {
    std::set<std::string> clients;
    for (const auto& [connection, member] : *members) clients.insert(member->client_id);
    share = share_of(query, mode, queues, clients);
  }
  co_return protocol::BodyResponse{assignments_to_json(share, mode.pops)};
}

/// While no name server answers, the last route stands. One that has just been silent is asked
/// about no topic, or each query in the line would wait out a timeout of its own.
Task<Assignments::Queues> Assignments::queues_of(std::string topic) {
  const Instant wanted_at = now();
  const Semaphore::Permit alone = co_await asking_.acquire();
  const Instant stale_before = wanted_at - route_lifetime;
  if (!options_.nameservers.empty() && known_[topic].asked_at < stale_before &&
      timed_out_at_[name_server_] < stale_before) {
    auto queues = co_await ask_for_queues(options_.nameservers[name_server_], topic);
    const bool has_answered =
        queues || queues.error().code == protocol::ResponseCode::topic_not_exist;
    if (has_answered) {
      known_[topic].queues = queues.value_or(Queues());
    } else {
      if (queues.error().code == std::errc::timed_out) timed_out_at_[name_server_] = now();
      name_server_ = (name_server_ + 1) % options_.nameservers.size();
    }
    known_[topic].asked_at = now();
  }
  const Queues queues = known_[topic].queues;
  if (queues.empty()) known_.erase(topic);
  co_return queues;
}

Task<Result<Assignments::Queues>> Assignments::ask_for_queues(Endpoint name_server,
                                                              std::string topic) const {
  const auto client =
      co_await protocol::Client::connect(std::move(name_server), route_timeout, options_.security);
  if (!client) co_return pass_on(client);
  const auto response = co_await (*client)->connection().call(
      protocol::GetRouteRequest{.topic = topic}, route_timeout);
  co_await (*client)->close();
  const auto route = response ? protocol::parse_route(response->body) : pass_on(response);
  if (!route) co_return pass_on(route);

  Queues queues;
  for (const protocol::QueueData& broker : route->queues) {
    if ((broker.permission & protocol::permission::read) == 0) continue;
    for (std::int32_t index = 0; index < std::min(broker.read_queues, store::max_queues_per_topic);
         ++index) {
      queues.push_back({topic, broker.broker_name, index});
    }
  }
  std::ranges::sort(queues);
  co_return queues;
}

}  // namespace ramjet::broker
