#pragma once

#include <absl/functional/function_ref.h>

#include <string_view>

#include "broker/catalog/view.h"
#include "protocol/bodies/users.h"

namespace ramjet::access {

/// Any one of these actions, on one topic, one group or the cluster.
struct Need {
  protocol::Actions actions = 0;
  protocol::ResourceKind kind{};
  std::string_view name;
  /// No pattern gives it.
  bool is_by_name_only = false;
};

using Demand = absl::FunctionRef<void(const Need&)>;

/// Whether it has other topics' messages, until their time or their commit.
bool holds_for_others(std::string_view topic);

/// Turns the names in requests into the rights on what they stand for. %RETRY%a_b is the hard case:
/// it has the retries of group a_b, or of what group a pops from topic b, and RocketMQ's names do
/// not tell which. It is taken for the first if there is such a group.
class Resources {
 public:
  Resources(const broker::CatalogView& catalog, Demand demand)
      : catalog_(catalog), demand_(demand) {}

  void on_cluster(protocol::Actions actions, std::string_view name) const;
  void on_group(protocol::Actions actions, std::string_view name) const;
  void on_topic(protocol::Actions actions, std::string_view name) const;
  /// Whoever pops a topic also reads and writes the retry topic for it, without naming that.
  void on_retries_of_pops(std::string_view group, std::string_view topic) const;

 private:
  /// Demands the rights of each group and topic that %RETRY%`owner` may be for. Yields whether
  /// there is any.
  bool on_poppers(protocol::Actions actions, std::string_view owner) const;

  const broker::CatalogView& catalog_;
  const Demand demand_;
};

}  // namespace ramjet::access
