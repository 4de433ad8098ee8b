#include "protocol/router.h"
#include "protocol/missing_features.h"

namespace ramjet::protocol {
namespace {

/// Room for some 50,000 parked pulls.
constexpr std::size_t max_open_request_bytes = 64_MiB;

}  // namespace

void Router::add(RequestCode code, FrameHandler& handler) {
  const bool is_new = routes_.emplace(code, Route{.handler = &handler}).second;
  RAMJET_ASSERT(is_new);
}

void Router::on_close(std::function<void(ConnectionId)> listener) {
  close_listeners_.push_back(std::move(listener));
}

void Router::on_response(std::function<void(const Frame&)> listener) {
  response_listener_ = std::move(listener);
}

void Router::add_times_to(RequestTimeTable& table) const {
  for (const auto& [code, route] : routes_) {
    const auto add_any = [&](RequestTimes::Outcome outcome, const Latencies& latencies) {
      if (latencies.count() > 0) table[{code, outcome}] += latencies;
    };
    add_any({}, route.times.successes);
    add_any({.is_one_way = true}, route.times.one_way_successes);
    for (const auto& [outcome, latencies] : route.times.others) add_any(outcome, latencies);
  }
}

std::optional<Task<void>> Router::route(Connection& connection, const Frame& frame) {
  const auto found = routes_.find(frame.header.request_code());
  Route* route = found != routes_.end() ? &found->second : nullptr;
  Caller caller(connection, frame, route != nullptr ? &route->times : nullptr);
  if (guard_ != nullptr) {
    auto clearance = guard_->admit(frame, connection.client());
    if (!clearance) {
      caller.refuse(clearance.error());
      return std::nullopt;
    }
    caller.clearance_ = std::move(*clearance);
  }
  if (route != nullptr) return route->handler->serve(std::move(caller), frame);
  caller.refuse(unsupported_request(frame.header.code));
  return std::nullopt;
}

bool Router::has_room_for(const Caller& caller) {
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
