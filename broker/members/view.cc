#include "broker/members/view.h"

namespace ramjet::broker {

const MemberView::Group* MemberView::find_group(std::string_view name) const {
  const auto found = groups_.find(name);
  return found != groups_.end() ? &found->second : nullptr;
}

const Member* MemberView::member_for(std::string_view group, protocol::ConnectionId connection,
                                     std::string_view topic) const {
  const Group* members = find_group(group);
  if (members == nullptr) return nullptr;
  if (const auto own = members->find(connection); own != members->end()) return own->second.get();

  const Member* newest = nullptr;
  std::int64_t newest_version = 0;
  for (const auto& [id, member] : *members) {
    const auto found = member->subscriptions.find(topic);
    if (found == member->subscriptions.end()) continue;
    if (newest == nullptr || found->second.declared.version > newest_version) {
      newest = member.get();
      newest_version = found->second.declared.version;
    }
  }
  return newest;
}

void MemberView::apply(const std::string& group, protocol::ConnectionId connection,
                       std::shared_ptr<const Member> member) {
  Group& members = groups_[group];
  if (member != nullptr) {
    members.insert_or_assign(connection, std::move(member));
  } else {
    members.erase(connection);
  }
  if (members.empty()) groups_.erase(group);
}

}  // namespace ramjet::broker
