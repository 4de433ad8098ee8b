#pragma once

#include <string_view>

#include "broker/access/resources.h"
#include "protocol/frame.h"

namespace ramjet::access {

/// What a request needs besides the rights that it names.
struct Declaration {
  bool is_for_super_users = false;
  /// On the topic of any record that it leads to.
  protocol::Actions on_records = 0;
};

/// Has `resources` demand each right that the request needs. Fails if its body cannot be read.
Result<Declaration> declare_needs(const protocol::Frame& request, std::string_view cluster,
                                  const Resources& resources);

}  // namespace ramjet::access
