#pragma once

#include <map>
#include <string>

#include "broker/filter/filter.h"
#include "protocol/bodies/clients.h"
#include "protocol/codes.h"
#include "runtime/clock.h"
#include "runtime/result.h"

namespace ramjet::broker {

struct Subscription {
  protocol::Subscription declared;
  /// A bad one does not keep a client out of its group: its pulls get the error.
  Result<Filter> filter;

  bool operator==(const Subscription& other) const { return declared == other.declared; }
};

/// What one connection has said of itself in one consumer group. Each member has subscriptions of
/// its own, so that members that differ do not undo each other's.
struct Member {
  std::string client_id;
  protocol::MessageModel message_model = protocol::MessageModel::clustering;
  std::map<std::string, Subscription, std::less<>> subscriptions;
  protocol::Language language = protocol::Language::java;
  std::int32_t version = 0;
  protocol::ConsumeType consume_type{};
  protocol::ConsumeFrom consume_from{};
  std::string address{};
  Instant joined{};

  /// Whether it can be asked for its offsets, or to move them: RocketMQ 3.0.7 brought both.
  bool knows_resets() const { return version >= 28; }

  bool operator==(const Member&) const = default;
};

Member member_from(std::string client_id, const protocol::ConsumerData& consumer,
                   FilterCompiler& filters);

}  // namespace ramjet::broker
