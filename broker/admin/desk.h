#pragma once

#include <utility>

#include "broker/catalog/catalog.h"
#include "protocol/bodies/json_writer.h"
#include "protocol/router.h"
#include "runtime/blocking.h"
#include "runtime/cross_core.h"

namespace ramjet::broker {

/// Takes requests on any core, and has `Service::answer(Request)` answer them on the catalog's, one
/// at a time for each connection.
template <typename Service>
class Desk {
 public:
  template <typename Request>
  Task<void> handle(const protocol::Caller& caller, Request request) {
    Task<Result<typename Request::Response>> (Service::*answer)(Request) = &Service::answer;
    co_await caller.reply_in_turn(
        call_on(catalog_core, static_cast<Service&>(*this), answer, std::move(request)));
  }

 protected:
  template <typename... Requests>
  void route(protocol::Router& router) {
    (router.add<Requests>(*this), ...);
  }

 private:
  friend Service;
  Desk() = default;
};

using Answer = Task<Result<protocol::BodyResponse>>;

/// Writes an object off the core, so `write_members` may use only the caller's locals.
template <typename WriteMembers>
Answer answer_with(WriteMembers write_members) {
  co_return protocol::BodyResponse{
      co_await run_blocking([&] { return protocol::write_object(write_members); })};
}

/// Tools give up after three to five seconds.
inline Instant time_to_answer() { return now() + 2s; }

}  // namespace ramjet::broker
