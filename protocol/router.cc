#include "protocol/router.h"

namespace ramjet::protocol {
namespace {

/// Room for some 50,000 parked pulls.
constexpr std::size_t max_open_request_bytes = 64_MiB;

}  // namespace

void Router::add(RequestCode code, FrameHandler& handler) {
  const bool is_new = handlers_.emplace(code, &handler).second;
  RAMJET_ASSERT(is_new);
}

void Router::on_close(std::function<void(ConnectionId)> listener) {
  close_listeners_.push_back(std::move(listener));
}

void Router::on_response(std::function<void(const Frame&)> listener) {
  response_listener_ = std::move(listener);
}

std::optional<Task<void>> Router::route(Connection& connection, const Frame& frame) {
  Caller caller(connection, frame);
  const auto found = handlers_.find(frame.header.request_code());
  if (found != handlers_.end()) return found->second->serve(std::move(caller), frame);
  caller.refuse(fail(ResponseCode::request_code_not_supported,
                     "request code {} is not supported by Ramjet", frame.header.code)
                    .value());
  return std::nullopt;
}

bool Router::admit(const Caller& caller) {
  if (caller.connection().open_request_bytes_ <= max_open_request_bytes) return true;
  caller.refuse(
      fail(ResponseCode::system_busy,
           "[OVERLOAD]system busy: this connection has over {} MiB of unanswered requests",
           max_open_request_bytes / 1_MiB)
          .value());
  return false;
}

void Router::announce_close(ConnectionId id) const {
  for (const auto& listener : close_listeners_) listener(id);
}

void Router::announce_response(const Frame& frame) const {
  if (response_listener_) response_listener_(frame);
}

}  // namespace ramjet::protocol
