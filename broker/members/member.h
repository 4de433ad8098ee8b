#pragma once

#include <map>
#include <string>
#include <string_view>

#include "protocol/bodies/clients.h"
#include "protocol/tags.h"
#include "runtime/result.h"

namespace ramjet::broker {

/// Fails with the code that clients expect for a bad or unsupported expression.
Result<protocol::TagFilter> compile_filter(std::string_view expression_type,
                                           std::string_view expression);

struct Subscription {
  protocol::Subscription declared;
  /// A bad one does not keep a client out of its group: its pulls get the error.
  Result<protocol::TagFilter> filter;

  bool operator==(const Subscription& other) const { return declared == other.declared; }
};

/// What one connection has said of itself in one consumer group. Each member has subscriptions of
/// its own, so that members that differ do not undo each other's.
struct Member {
  std::string client_id;
  protocol::MessageModel message_model = protocol::MessageModel::clustering;
  std::map<std::string, Subscription, std::less<>> subscriptions;

  bool operator==(const Member&) const = default;
};

Member member_from(std::string client_id, const protocol::ConsumerData& consumer);

}  // namespace ramjet::broker
