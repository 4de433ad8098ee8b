#include "broker/reply/courier.h"

namespace ramjet::broker {
namespace {

using protocol::Connection;
using protocol::ConnectionId;
using protocol::ResponseCode;

constexpr Duration patience = 10s;

/// A Budget gives each connection a quarter.
constexpr std::size_t requesters_at_their_limit = 4;

/// What a waiting reply holds besides its body and properties, most of it coroutine frames.
constexpr std::size_t waiting_overhead_bytes = 4_KiB;

}  // namespace

Courier::Courier(protocol::Server& server, std::size_t requester_bytes)
    : server_(server), unanswered_(requester_bytes * requesters_at_their_limit) {}

Task<Result<void>> Courier::hand_over(ConnectionId requester, protocol::PushReplyRequest reply) {
  Connection* connection = find(requester);
  if (connection == nullptr) co_return fail(ResponseCode::system_error, "it has disconnected");
  if (!unanswered_.has_room(requester)) {
    co_return fail(ResponseCode::system_error, "too many earlier replies are unanswered");
  }

  const std::size_t bytes = reply.body.size() + reply.properties.size() + waiting_overhead_bytes;
  unanswered_.take(requester, bytes);
  const auto answer = co_await connection->exchange(reply, patience);
  unanswered_.give_back(requester, bytes);

  if (!answer) {
    // Replies that have timed out are off the budget, so they must not pile up unsent.
    connection = find(requester);
    if (connection != nullptr && connection->is_far_behind()) connection->abort();
    co_return pass_on(answer);
  }
  if (answer->code() != ResponseCode::success) {
    co_return fail(ResponseCode::system_error, "it answered with code {}",
                   static_cast<std::int32_t>(answer->code()));
  }
  co_return {};
}

Connection* Courier::find(ConnectionId requester) const {
  RAMJET_ASSERT(requester.core == this_core());
  Connection* found = nullptr;
  server_.post(requester, [&found](Connection& open) { found = &open; });
  return found;
}

}  // namespace ramjet::broker
