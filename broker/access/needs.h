#pragma once

#include <absl/functional/function_ref.h>

#include <string_view>

#include "broker/catalog/view.h"
#include "protocol/bodies/users.h"
#include "protocol/frame.h"

namespace ramjet::access {

/// Any one of these actions, on one topic, one group or the cluster.
struct Need {
  protocol::Actions actions = 0;
  protocol::ResourceKind kind{};
  std::string_view name;
};

/// A retry topic stands for its group. If it is where `group` has the retries of what it pops, it
/// stands for the topic that those came from.
Need need_on_topic(protocol::Actions actions, std::string_view topic, std::string_view group,
                   const broker::CatalogView& catalog);

/// What a request needs besides the rights that it names.
struct Declaration {
  bool is_for_super_users = false;
  /// On the topic of any record that it leads to.
  protocol::Actions on_records = 0;
  std::string_view group;
};

/// Calls `demand` with each right that the request needs. Fails if its body cannot be read.
Result<Declaration> declare_needs(const protocol::Frame& request, std::string_view cluster,
                                  const broker::CatalogView& catalog,
                                  absl::FunctionRef<void(const Need&)> demand);

}  // namespace ramjet::access
