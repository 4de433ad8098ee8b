#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "protocol/codec.h"
#include "protocol/core_buffers.h"
#include "protocol/frame.h"
#include "protocol/one_way_backlog.h"
#include "protocol/outbox.h"
#include "protocol/reply.h"
#include "protocol/signature.h"
#include "runtime/buffer.h"
#include "runtime/condition.h"
#include "runtime/core.h"
#include "runtime/gate.h"
#include "runtime/semaphore.h"
#include "runtime/socket.h"
#include "runtime/task.h"
#include "runtime/timer.h"
#include "runtime/units.h"

namespace ramjet::protocol {

class Router;

/// Names a connection from any core. It is never reused, and the connection may have closed.
struct ConnectionId {
  CoreId core = 0;
  std::uint64_t serial = 0;

  auto operator<=>(const ConnectionId&) const = default;
};

struct ConnectionOptions {
  /// It closes after this long with no byte either way.
  Duration idle_timeout = 120s;
  /// For its own requests. A response uses its request's.
  Encoding encoding = Encoding::json;
};

/// One end of a RocketMQ connection, which both serves requests and makes them. It belongs to one
/// core. All that a loop turn writes to it leaves in one send.
class Connection {
 public:
  /// The router must outlive it.
  Connection(Socket socket, Router& router, const ConnectionOptions& options,
             CoreBuffers& buffers = CoreBuffers::unbounded());
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection();

  /// Serves until either side closes, and then until each request that it has read is answered.
  /// Await it once, to its end.
  Task<void> run();

  /// Reads no more requests, answers those that it has, and closes.
  void finish();

  /// Closes now. What is unsent is lost, and later writes are discarded.
  void abort();

  /// Whether it still reads.
  bool is_open() const { return state_ == State::open; }

  /// Whether replies are discarded.
  bool is_aborted() const { return state_ == State::closed; }

  /// Whether so much waits to be sent that no more work should be done for the peer.
  bool is_far_behind() const { return outbox_.is_full(); }

  ConnectionId id() const { return id_; }
  const SocketAddress& peer() const { return peer_; }
  /// The peer, unless that is a proxy which has named its client.
  const SocketAddress& client() const { return client_; }
  void set_client(const SocketAddress& client) { client_ = client; }

  /// Only on a connection to a server: a client must never get a server's signature.
  void sign_requests_with(Credentials credentials) { credentials_ = std::move(credentials); }

  /// Append whole frames to it, and do not keep it across an await.
  Buffer& output() { return outbox_.tail(); }

  /// Has `write` append one request to a Buffer, and signs that if it has credentials.
  template <typename Write>
  void write_request(Write write) {
    Buffer& out = output();
    const std::size_t start = out.size();
    write(out);
    if (!credentials_.secret.empty()) sign_request(out, start, credentials_);
  }

  /// For a caller that numbers its own requests; see Router::on_response().
  template <typename Request>
  void write_request(std::int32_t opaque, bool one_way, const Request& request,
                     RequestCode code = Request::code) {
    write_request([&](Buffer& out) {
      encode_request(out, options_.encoding, opaque, one_way, request, code);
    });
  }

  /// Await this before loading a large body, so that a peer that does not read holds little memory.
  Semaphore::Waiter reserve_body_bytes(std::size_t bytes) { return body_budget_.acquire(bytes); }

  /// Sends the body of the frame whose head was just written, with no copy.
  void send_body(Buffer body, Semaphore::Permit reservation) {
    outbox_.add(std::move(body), std::move(reservation));
  }

  /// Yields the peer's reply, whatever its code. Fails on a timeout or if the connection closes.
  template <typename Request>
  Task<Result<Reply>> exchange(Request request, Duration timeout,
                               RequestCode code = Request::code) {
    const std::int32_t opaque = take_opaque();
    if (is_open()) write_request(opaque, false, request, code);
    co_return co_await reply_to(opaque, timeout);
  }

  /// As exchange(), but any code except success is an error, with the peer's code and remark.
  /// The response must own its bytes, which a SendResponse does not.
  template <typename Request>
  Task<Result<typename Request::Response>> call(Request request, Duration timeout) {
    const auto reply = co_await exchange(std::move(request), timeout);
    if (!reply) co_return pass_on(reply);
    if (reply->code() != ResponseCode::success) co_return reply->as_failure();
    co_return decode<typename Request::Response>(reply->frame());
  }

  /// Sends a request that is never answered. A peer that is far behind in reading misses it.
  template <typename Request>
  void send_one_way(const Request& request) {
    if (!outbox_.is_full()) write_request(take_opaque(), true, request);
  }

 private:
  friend class Caller;
  friend class Router;

  enum class State { open, finishing, closed };
  struct PendingCall;

  Task<Result<void>> read_frames();
  Task<Result<void>> serve_input();
  void fit_input(bool was_filled);
  Task<void> grow_input_for_frame();
  void resize_input(std::size_t capacity);
  void accept_response(const Frame& frame);
  Task<void> write_frames();
  Task<void> linger();

  std::int32_t take_opaque() { return static_cast<std::int32_t>(next_opaque_++); }
  Task<Result<Reply>> reply_to(std::int32_t opaque, Duration timeout);

  void watch_closely();
  void check_health();
  std::string_view stall_at(Instant time) const;

  Socket socket_;
  Router& router_;
  CoreBuffers& buffers_;
  const ConnectionOptions options_;
  const ConnectionId id_;
  const SocketAddress peer_;
  SocketAddress client_ = peer_;
  Credentials credentials_;
  State state_ = State::open;

  /// Received and not yet served: at most a read's worth, or one frame.
  Buffer input_;
  CoreBuffers::Lease input_lease_{buffers_};
  /// The most that `input_` held since the last health check.
  std::size_t input_peak_ = 0;
  bool input_is_oversized_ = false;

  Semaphore body_budget_ = buffers_.body_budget();
  Outbox outbox_;

  /// What the unanswered requests weigh; see Caller.
  std::size_t open_request_bytes_ = 0;
  Condition all_answered_;
  OneWayBacklog one_way_;
  Gate handlers_;

  std::uint32_t next_opaque_ = 1;
  std::map<std::int32_t, PendingCall*> calls_;

  Timer health_timer_{[this] { check_health(); }};
  bool watching_closely_ = false;
  Instant last_activity_ = now();
  /// When it gives up on its last replies.
  Instant finish_deadline_ = Instant::max();
  /// When the send and the receive in flight began.
  std::optional<Instant> sending_since_;
  std::optional<Instant> receiving_since_;
};

}  // namespace ramjet::protocol
