#include "broker/admin/relays.h"

#include "broker/append/record_finder.h"
#include "protocol/text.h"

namespace ramjet::broker {
namespace {

constexpr Duration relay_timeout = 10s;

}  // namespace

void Relays::register_with(protocol::Router& router) {
  router.add<protocol::GetRunningInfoRequest>(*this);
  router.add<protocol::ConsumeDirectlyRequest>(*this);
}

Task<Result<protocol::BodyResponse>> Relays::handle(protocol::GetRunningInfoRequest request) {
  co_return co_await relay(std::move(request));
}

Task<Result<protocol::BodyResponse>> Relays::handle(const protocol::Caller& caller,
                                                    protocol::ConsumeDirectlyRequest request) {
  const auto log_offset = protocol::log_offset_in(request.message_id);
  if (!log_offset) {
    co_return fail(protocol::ResponseCode::system_error, "msgId is not an offset message id");
  }
  const auto found = co_await find_record(store_, catalog_.view(), &caller, *log_offset);
  if (!found) co_return pass_on(found);
  request.broker_name = options_.name;
  request.body = found->bytes.view();
  co_return co_await relay(std::move(request));
}

template <typename Request>
Task<Result<protocol::BodyResponse>> Relays::relay(Request request) {
  const std::string client = protocol::excerpt(request.client_id);
  // One that has reconnected may still have its old connection.
  std::optional<std::pair<Instant, protocol::ConnectionId>> newest;
  if (const MemberView::Group* members = members_.view().find_group(request.group)) {
    for (const auto& [connection, member] : *members) {
      if (member->client_id != request.client_id) continue;
      newest = std::max(newest, {{member->joined, connection}});
    }
  }
  if (!newest) {
    co_return fail(protocol::ResponseCode::system_error, "client {} of group {} is not online",
                   client, protocol::excerpt(request.group));
  }

  const auto reply = co_await server_.exchange(newest->second, std::move(request), relay_timeout);
  if (!reply) {
    co_return fail(reply.error().code == std::errc::timed_out
                       ? protocol::ResponseCode::consume_message_timeout
                       : protocol::ResponseCode::system_error,
                   "client {} gave no answer: {}", client, reply.error().message);
  }
  if (reply->code() != protocol::ResponseCode::success) co_return reply->as_failure();
  co_return protocol::BodyResponse{std::string(reply->frame().body)};
}

}  // namespace ramjet::broker
