#pragma once

#include <absl/container/flat_hash_map.h>

#include <functional>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

#include "protocol/caller.h"
#include "protocol/codec.h"
#include "protocol/connection.h"

namespace ramjet::protocol {

/// Serves a request from its frame, in the connection's own read loop.
class FrameHandler {
 public:
  virtual ~FrameHandler() = default;

  /// The frame dies on return, unless this yields a task: then the connection reads nothing more,
  /// and the frame lasts, until the task ends. Heartbeats wait meanwhile, so keep it short.
  virtual std::optional<Task<void>> serve(Caller caller, const Frame& frame) = 0;
};

/// Which handler serves which request, on one core. Fill it before the first connection opens;
/// the handlers must outlive the last. Any other request is refused as unsupported.
class Router {
 public:
  /// Routes a typed request to `service.handle(Request)` or `service.handle(const Caller&,
  /// Request)`. That yields a Result of the request's Response, or of void for an Empty one, or a
  /// Task of either; or it is a Task<void> that answers through the Caller. Requests start in the
  /// order they came, and may end in any.
  template <typename Request, typename Service>
  void add(Service& service, RequestCode code = Request::code) {
    add(code, *owned_.emplace_back(std::make_unique<TypedHandler<Request, Service>>(service)));
  }

  void add(RequestCode code, FrameHandler& handler);

  /// From then on, a request reaches its handler only if `guard` admits it.
  void guard_with(Guard& guard) { guard_ = &guard; }

  /// Called when a connection has read its last request. Replies may still reach the peer.
  void on_close(std::function<void(ConnectionId)> listener);

  /// Called with each response that no call awaits: for a client that numbers its own requests.
  void on_response(std::function<void(const Frame&)> listener);

  void add_times_to(RequestTimeTable& table) const;

 private:
  friend Connection;

  template <typename Request, typename Service>
  class TypedHandler;

  std::optional<Task<void>> route(Connection& connection, const Frame& frame);
  void announce_close(ConnectionId id) const;
  void announce_response(const Frame& frame) const;

  /// If its connection has too many unanswered, this refuses the request and yields false.
  static bool has_room_for(const Caller& caller);
  static Gate& handlers_of(const Caller& caller) { return caller.connection().handlers_; }

  struct Route {
    FrameHandler* handler;
    RequestTimes times;
  };

  Guard* guard_ = nullptr;
  absl::flat_hash_map<RequestCode, Route> routes_;
  std::vector<std::unique_ptr<FrameHandler>> owned_;
  std::vector<std::function<void(ConnectionId)>> close_listeners_;
  std::function<void(const Frame&)> response_listener_;
};

template <typename Request, typename Service>
class Router::TypedHandler final : public FrameHandler {
 public:
  explicit TypedHandler(Service& service) : service_(service) {}

  std::optional<Task<void>> serve(Caller caller, const Frame& frame) override {
    if (auto request = decode<Request>(frame); !request) {
      caller.refuse(request.error());
    } else if (has_room_for(caller)) {
      Gate& handlers = handlers_of(caller);
      handlers.spawn(answer(std::move(caller), std::move(*request)));
    }
    return std::nullopt;
  }

 private:
  [[clang::coro_wrapper]] auto invoke(const Caller& caller, Request&& request) {
    if constexpr (requires { service_.handle(caller, std::move(request)); }) {
      return service_.handle(caller, std::move(request));
    } else {
      return service_.handle(std::move(request));
    }
  }

  Task<void> answer(Caller caller, Request request) {
    using Returned = decltype(invoke(caller, std::move(request)));
    if constexpr (std::is_same_v<Returned, Task<void>>) {
      co_await invoke(caller, std::move(request));
    } else if constexpr (IsTask<Returned>) {
      respond(caller, co_await invoke(caller, std::move(request)));
    } else {
      co_return respond(caller, invoke(caller, std::move(request)));
    }
  }

  static void respond(const Caller& caller, const Result<typename Request::Response>& response) {
    response ? caller.reply(*response) : caller.refuse(response.error());
  }
  static void respond(const Caller& caller, const Result<void>& outcome)
    requires std::is_same_v<typename Request::Response, Empty>
  {
    outcome ? caller.reply(Empty{}) : caller.refuse(outcome.error());
  }

  Service& service_;
};

}  // namespace ramjet::protocol
