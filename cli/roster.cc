#include "cli/roster.h"

#include <algorithm>

#include "config/quantity.h"
#include "protocol/messages/replication.h"
#include "protocol/messages/runtime_info.h"
#include "runtime/gate.h"

namespace ramjet::cli {
namespace {

using namespace protocol;

Task<Result<void>> ask_rocketmq(Cluster& cluster, Endpoint broker, Member& member) {
  const auto response = co_await cluster.call(broker, GetRuntimeInfoRequest{});
  if (!response) co_return pass_on(response);
  auto info = parse_key_values(response->body);
  if (!info) co_return pass_on(info);
  const auto log_end = config::parse_integer(info->table["commitLogMaxOffset"], 0, INT64_MAX);
  if (!log_end) co_return pass_on(log_end, "its commitLogMaxOffset");
  member.kind = Member::Kind::rocketmq;
  member.status.is_master = member.is_routed_master;
  member.status.log_end = *log_end;
  co_return Result<void>();
}

Task<Result<void>> ask(Cluster& cluster, Member& member) {
  const auto broker = Endpoint::parse(member.address);
  if (!broker) co_return pass_on(broker);
  const auto response = co_await cluster.call(*broker, GetReplicationStatusRequest{});
  if (!response && response.error().code == ResponseCode::request_code_not_supported) {
    co_return co_await ask_rocketmq(cluster, *broker, member);
  }
  if (!response) co_return pass_on(response);
  auto status = parse_replication_status(response->body);
  if (!status) co_return pass_on(status);
  member.kind = Member::Kind::ramjet;
  member.status = std::move(*status);
  co_return Result<void>();
}

Task<void> fill_in(Cluster& cluster, Member& member) {
  const auto asked = co_await ask(cluster, member);
  if (!asked) member.status.trouble = asked.error().message;
}

void add_the_unregistered(Roster& roster) {
  const Member* informed = roster.best_informed();
  if (informed == nullptr) return;
  const ReplicationStatus news = informed->status;
  for (const std::int64_t id : news.in_sync) {
    // An elected master registers as 0, which is all that is known of one that does not answer.
    const auto is_it = [&](const Member& member) {
      return member.status.id == id || (member.status.id == master_id && id == news.master_id);
    };
    if (std::ranges::none_of(roster.members, is_it)) {
      roster.members.push_back(
          {.status = {.id = id, .trouble = "the name server does not know it"}});
    }
  }
}

template <typename Filter>
const Member* latest(const std::vector<Member>& members, Filter is_wanted) {
  const auto rank = [](const Member& member) {
    return std::pair(member.status.epoch, member.status.is_master);
  };
  const Member* found = nullptr;
  for (const Member& member : members) {
    if (is_wanted(member) && (found == nullptr || rank(member) > rank(*found))) found = &member;
  }
  return found;
}

}  // namespace

const Member* Roster::best_informed() const {
  return latest(members, [](const Member& member) { return member.is_elected(); });
}

const Member* Roster::master() const {
  return latest(members, [](const Member& member) { return member.status.is_master; });
}

std::optional<std::int64_t> Roster::lag_of(const Member& member) const {
  const Member* leader = master();
  if (leader == nullptr || member.status.is_master || !member.has_answered()) return std::nullopt;
  return std::max<std::int64_t>(0, leader->status.log_end - member.status.log_end);
}

std::optional<bool> Roster::is_in_sync(const Member& member) const {
  const Member* informed = best_informed();
  if (informed == nullptr || member.status.id == master_id) return std::nullopt;
  return std::ranges::count(informed->status.in_sync, member.status.id) > 0;
}

Result<BrokerData> group_named(const ClusterInfo& info, const std::string& name) {
  if (info.brokers.contains(name)) return info.brokers.at(name);
  if (info.brokers.empty()) return fail(Exit::unreachable, "the name server knows no broker");
  std::vector<std::string> names;
  for (const auto& [known, group] : info.brokers) names.push_back(known);
  return fail(Exit::usage, "BROKER must be one of: {}", fmt::join(names, ", "));
}

Task<Roster> call_roll(Cluster& cluster, BrokerData group) {
  Roster roster;
  for (const auto& [id, address] : group.addresses) {
    roster.members.push_back({.kind = Member::Kind::unreachable,
                              .address = address,
                              .is_routed_master = id == master_id,
                              .status = {.id = id}});
  }
  Gate asking;
  for (Member& member : roster.members) asking.spawn(fill_in(cluster, member));
  co_await asking.drain();

  add_the_unregistered(roster);
  std::ranges::sort(roster.members, {}, [](const Member& member) { return member.status.id; });
  co_return roster;
}

}  // namespace ramjet::cli
