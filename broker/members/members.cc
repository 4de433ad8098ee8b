#include "broker/members/members.h"

#include <algorithm>

#include "protocol/messages/clients.h"
#include "protocol/text.h"
#include "runtime/log.h"

namespace ramjet::broker {
namespace {

bool have_same_topics(const Member& one, const Member& other) {
  return std::ranges::equal(
      one.subscriptions, other.subscriptions,
      [](const auto& left, const auto& right) { return left.first == right.first; });
}

/// A client's heartbeats come from several threads, and an older one may arrive last.
void keep_newer_subscriptions(Member& member, const Member& before) {
  for (auto& [topic, subscription] : member.subscriptions) {
    const auto found = before.subscriptions.find(topic);
    if (found != before.subscriptions.end() &&
        found->second.declared.version > subscription.declared.version) {
      subscription = found->second;
    }
  }
}

}  // namespace

Task<void> Members::beat(protocol::ConnectionId connection, std::string group, Member member) {
  const Key key{connection, std::move(group)};
  Lease& lease = leases_[key];
  lease.key = key;
  lease.expiry = now() + timeout_;
  by_expiry_.push_back(lease.link);
  if (!expiry_timer_.armed()) expiry_timer_.arm_at(lease.expiry);

  member.joined = lease.member != nullptr ? lease.member->joined : now();
  if (lease.member != nullptr) {
    keep_newer_subscriptions(member, *lease.member);
    if (member == *lease.member) co_return;
  }
  const bool rebalance = lease.member == nullptr || !have_same_topics(member, *lease.member);
  lease.member = std::make_shared<const Member>(std::move(member));
  co_await publish(key, lease.member, rebalance);
}

Task<void> Members::leave(protocol::ConnectionId connection, std::string group) {
  const Key key{connection, std::move(group)};
  if (leases_.erase(key) > 0) co_await publish(key, nullptr, /*rebalance=*/true);
}

void Members::leave_all(protocol::ConnectionId connection) {
  for (;;) {
    const auto first = leases_.lower_bound({connection, ""});
    if (first == leases_.end() || first->first.first != connection) return;
    leaving_.spawn(leave(connection, first->first.second));
  }
}

Task<void> Members::stop() {
  expiry_timer_.disarm();
  co_await leaving_.drain();
}

void Members::expire_leases() {
  while (!by_expiry_.empty() && by_expiry_.front().expiry <= now()) {
    const Lease& lease = by_expiry_.front();
    log::warn("client {} has left group {}: its heartbeats stopped",
              protocol::excerpt(lease.member->client_id), lease.key.second);
    leaving_.spawn(leave(lease.key.first, lease.key.second));
  }
  if (!by_expiry_.empty()) expiry_timer_.arm_at(by_expiry_.front().expiry);
}

Task<void> Members::publish(Key key, std::shared_ptr<const Member> member, bool rebalance) {
  co_await views_.call_all(&MemberView::apply, key.second, key.first, std::move(member));
  if (rebalance) ask_to_rebalance(key.second);
}

void Members::ask_to_rebalance(const std::string& group) {
  const protocol::GroupConfig* config = catalog_.view().find_group(group);
  const MemberView::Group* members = view().find_group(group);
  if (members == nullptr || (config != nullptr && !config->notify_consumer_ids_changed)) return;
  for (const auto& [id, member] : *members) {
    if (member->message_model == protocol::MessageModel::broadcasting) continue;
    server_.post(id, [group](protocol::Connection& connection) {
      connection.send_one_way(protocol::NotifyConsumerIdsChangedRequest{group});
    });
  }
}

}  // namespace ramjet::broker
