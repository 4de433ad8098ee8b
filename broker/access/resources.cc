#include "broker/access/resources.h"

#include "broker/catalog/system_topics.h"
#include "protocol/names.h"
#include "store/holding.h"

namespace ramjet::access {

using protocol::Actions;
using protocol::ResourceKind;
using protocol::retry_topic_prefix;

bool holds_for_others(std::string_view topic) {
  return broker::is_internal_topic(topic) || topic == store::discarded_half_topic;
}

void Resources::on_cluster(Actions actions, std::string_view name) const {
  demand_({actions, ResourceKind::cluster, name});
}

void Resources::on_group(Actions actions, std::string_view name) const {
  demand_({actions, ResourceKind::group, name});
  // Its first use creates it, and so makes that retry topic its own.
  on_poppers(actions, name);
}

void Resources::on_topic(Actions actions, std::string_view name) const {
  if (!name.starts_with(retry_topic_prefix)) {
    const bool reads = (actions & protocol::action::sub) != 0;
    return demand_({actions, ResourceKind::topic, name, reads && holds_for_others(name)});
  }
  const std::string_view owner = name.substr(retry_topic_prefix.size());
  if (!on_poppers(actions, owner)) demand_({actions, ResourceKind::group, owner});
}

void Resources::on_retries_of_pops(std::string_view group, std::string_view topic) const {
  const std::string owner = fmt::format("{}_{}", group, topic);
  if (catalog_.find_group(owner) != nullptr)
    demand_({protocol::action::sub, ResourceKind::group, owner});
  on_poppers(protocol::action::sub, owner);
}

bool Resources::on_poppers(Actions actions, std::string_view owner) const {
  if (owner.find('_') == std::string_view::npos || catalog_.find_group(owner) != nullptr ||
      catalog_.find_topic(protocol::retry_topic(owner)) == nullptr) {
    return false;
  }
  bool has_any = false;
  for (std::size_t at = 0; (at = owner.find('_', at + 1)) != std::string_view::npos;) {
    const std::string_view group = owner.substr(0, at);
    const std::string_view topic = owner.substr(at + 1);
    if (catalog_.find_group(group) == nullptr || catalog_.find_topic(topic) == nullptr) continue;
    demand_({actions, ResourceKind::group, group});
    demand_({actions, ResourceKind::topic, topic});
    has_any = true;
  }
  return has_any;
}

}  // namespace ramjet::access
