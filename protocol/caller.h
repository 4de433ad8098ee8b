#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "protocol/connection.h"
#include "protocol/guard.h"
#include "protocol/request_times.h"

namespace ramjet::protocol {

/// The right to answer one request. The connection lasts as long as it does, so it stays on the
/// connection's core.
class Caller {
 public:
  /// The answer is counted in `times`, unless that is null.
  Caller(Connection& connection, const Frame& request, RequestTimes* times);
  Caller(Caller&& other) noexcept;
  ~Caller();

  Connection& connection() const { return connection_; }
  std::int32_t version() const { return version_; }
  Language language() const { return language_; }
  bool awaits_reply() const { return !one_way_; }
  const SharedClearance& clearance() const { return clearance_; }

  /// Sets it apart in the statistics, as one that took long because it asked to wait.
  void note_parked() const { was_parked_ = true; }

  /// Saves a reading of the clock, for an answer that is made as soon as its turn begins.
  void note_answer_began_turn() const { answer_began_turn_ = true; }

  template <typename Response>
  void reply(const Response& response, ResponseCode code = ResponseCode::success,
             std::string_view remark = {}) const {
    count(code);
    if (!one_way_) encode_response(connection_.output(), reply_to_, code, remark, response);
  }

  /// Replies with a body that was loaded under Connection::reserve_body_bytes().
  template <typename Response>
  void reply_with_body(const Response& response, std::string_view remark, Buffer body,
                       Semaphore::Permit reservation) const {
    count(ResponseCode::success);
    if (one_way_) return;
    encode_response_head(connection_.output(), reply_to_, ResponseCode::success, remark, response,
                         body.size());
    connection_.send_body(std::move(body), std::move(reservation));
  }

  /// For a response that may be huge: a connection makes only one at a time, once the last is sent.
  template <typename Response>
  Task<void> reply_in_turn(Task<Result<Response>> make) const {
    Semaphore::Permit whole_budget =
        co_await connection_.reserve_body_bytes(connection_.body_budget_.capacity());
    if (connection_.is_aborted()) co_return;
    const Result<Response> response = co_await make;
    response ? reply(*response) : refuse(response.error());
    connection_.send_body({}, std::move(whole_budget));
  }

  void refuse(const Error& error) const;

 private:
  friend Router;

  void count(ResponseCode code) const;

  Connection& connection_;
  SharedClearance clearance_;
  RequestTimes* times_;
  Instant began_;
  /// Roughly the memory that the request holds; 0 once moved from.
  std::size_t weight_;
  ReplyTo reply_to_;
  std::int32_t version_;
  Language language_;
  bool one_way_;
  mutable bool was_parked_ = false;
  mutable bool answer_began_turn_ = false;
};

}  // namespace ramjet::protocol
