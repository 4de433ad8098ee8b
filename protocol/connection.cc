#include "protocol/connection.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "protocol/router.h"
#include "runtime/log.h"

namespace ramjet::protocol {
namespace {

/// An idle connection holds the small input buffer, and a busy one reads up to the large.
constexpr std::size_t small_input_bytes = 1_KiB;
constexpr std::size_t large_input_bytes = 256_KiB;
/// So much never waits for the core's bound, which keeps pulls and small sends moving.
constexpr std::size_t own_input_bytes = 4_KiB;

constexpr Duration health_interval = 1s;
/// How long a peer may take no byte of what waits for it.
constexpr Duration stall_timeout = 30s;
/// The same while others wait for memory, or the connection for its end.
constexpr Duration short_stall_timeout = 2s;
/// How long a slow reader may hold up a stop.
constexpr Duration finish_timeout = 10s;
constexpr Duration linger_timeout = 200ms;

thread_local std::uint64_t last_serial = 0;
thread_local log::Throttle closing_warnings;

std::size_t lease_for(std::size_t input_capacity) {
  return input_capacity - std::min(input_capacity, own_input_bytes);
}

}  // namespace

struct Connection::PendingCall {
  std::optional<Reply> reply;
  /// Why the connection ended, if the peer did not simply close it.
  std::string loss;
  Condition settled;
};

Connection::Connection(Socket socket, Router& router, const ConnectionOptions& options,
                       CoreBuffers& buffers)
    : socket_(std::move(socket)),
      router_(router),
      buffers_(buffers),
      options_(options),
      id_{this_core(), ++last_serial},
      peer_(socket_.peer_address()) {}

Connection::~Connection() { RAMJET_ASSERT(calls_.empty()); }

Task<void> Connection::run() {
  health_timer_.arm_in(options_.idle_timeout);
  Gate writer;
  writer.spawn(write_frames());
  const auto read = co_await read_frames();

  const bool peer_may_send_more = state_ == State::finishing;
  finish();
  for (const auto& [opaque, call] : std::exchange(calls_, {})) {
    if (!read) call->loss = ": " + read.error().message;
    call->settled.notify_all();
  }
  router_.announce_close(id_);

  co_await handlers_.drain();
  while (open_request_bytes_ > 0) co_await all_answered_.wait();
  outbox_.close();
  co_await writer.drain();
  if (peer_may_send_more && state_ != State::closed) co_await linger();
  state_ = State::closed;
  health_timer_.disarm();
}

void Connection::finish() {
  if (state_ != State::open) return;
  state_ = State::finishing;
  finish_deadline_ = now() + finish_timeout;
  socket_.cancel_receive();
  input_lease_.wake();
}

void Connection::abort() {
  input_lease_.wake();
  if (std::exchange(state_, State::closed) != State::closed) socket_.shut_down();
}

Task<Result<void>> Connection::read_frames() {
  Result<void> outcome;
  input_.reserve(small_input_bytes);
  while (is_open()) {
    const std::size_t room = input_.capacity() - input_.size();
    receiving_since_ = now();
    const auto received = co_await socket_.receive({input_.data() + input_.size(), room});
    receiving_since_.reset();
    input_.extend(received.value_or(0));
    if (!received && received.error().code != std::errc::operation_canceled) {
      outcome = pass_on(received);
    }
    if (!outcome || received == 0U) break;

    if (received) last_activity_ = now();
    input_peak_ = std::max(input_peak_, input_.size());
    if (const auto served = co_await serve_input(); !served) {
      closing_warnings.warn("closed the connection with {}: {}", peer_.endpoint().text(),
                            served.error().message);
      finish();
    }
    if (input_.size() < input_.capacity()) {
      fit_input(received == room);
    } else {
      co_await grow_input_for_frame();
    }
  }
  input_.clear();
  if (input_lease_.bytes() > 0) resize_input(own_input_bytes);
  co_return outcome;
}

Task<Result<void>> Connection::serve_input() {
  // A handler may keep its frame across an await, so the parser cannot be shared.
  FrameParser parser;
  std::span<char> rest = input_.span();
  while (is_open()) {
    const auto size = frame_size({rest.data(), rest.size()});
    if (!size) co_return pass_on(size);
    if (*size == 0 || *size > rest.size()) break;
    const auto frame = parser.parse(rest.first(*size));
    if (!frame) co_return pass_on(frame);
    rest = rest.subspan(*size);

    if (frame->header.is_response()) {
      accept_response(*frame);
      continue;
    }
    while (outbox_.is_full()) co_await outbox_.progress();
    if (auto hold_up = router_.route(*this, *frame)) co_await *hold_up;
    if (one_way_.is_full()) co_await one_way_.wait_for_room();
  }
  if (rest.size() < input_.size()) std::memmove(input_.data(), rest.data(), rest.size());
  input_.truncate(rest.size());
  co_return {};
}

/// Memory that only makes reads larger is had while the core can spare it.
void Connection::fit_input(bool was_filled) {
  const std::size_t capacity = input_.capacity();
  const std::size_t enough = 2 * input_.size();
  if (was_filled && capacity < large_input_bytes &&
      input_lease_.can_spare(lease_for(2 * capacity))) {
    resize_input(2 * capacity);
  } else if (enough < capacity && !input_lease_.can_spare(input_lease_.bytes())) {
    resize_input(std::max(own_input_bytes, enough));
  } else if (enough < capacity && input_is_oversized_) {
    resize_input(std::max(small_input_bytes, enough));
  }
  input_is_oversized_ = false;
}

/// The buffer follows the bytes that have arrived, never the length that a frame declares.
Task<void> Connection::grow_input_for_frame() {
  if (!is_open()) co_return;
  std::size_t capacity = 2 * input_.capacity();
  // With nothing of the next frame in it, all can be given back once this one is served.
  if (capacity > large_input_bytes || !input_lease_.can_spare(lease_for(capacity))) {
    capacity = std::min(capacity, frame_size(input_.view()).value());
  }
  while (!input_lease_.may_grow_to(lease_for(capacity))) {
    co_await input_lease_.wait();
    if (!is_open()) co_return;
  }
  resize_input(capacity);
  input_is_oversized_ = false;
}

void Connection::resize_input(std::size_t capacity) {
  input_lease_.resize(lease_for(capacity));
  if (capacity < input_.capacity()) {
    Buffer smaller;
    smaller.reserve(capacity);
    smaller.append(input_.view());
    input_ = std::move(smaller);
  } else {
    input_.reserve(capacity);
    watch_closely();
  }
}

void Connection::accept_response(const Frame& frame) {
  const auto call = calls_.extract(frame.header.opaque);
  if (call.empty()) return router_.announce_response(frame);
  call.mapped()->reply.emplace(frame);
  call.mapped()->settled.notify_all();
}

Task<Result<Reply>> Connection::reply_to(std::int32_t opaque, Duration timeout) {
  // The connection may be gone by the time that this resumes.
  const SocketAddress peer = peer_;
  PendingCall call;
  Timer deadline([&] {
    if (calls_.erase(opaque) > 0) call.settled.notify_all();
  });
  deadline.arm_in(timeout);
  if (is_open()) {
    calls_.emplace(opaque, &call);
    co_await call.settled.wait();
  }
  if (call.reply) co_return std::move(*call.reply);
  if (deadline.armed()) {
    co_return fail(std::errc::connection_reset, "the connection with {} closed{}",
                   peer.endpoint().text(), call.loss);
  }
  co_return fail(std::errc::timed_out, "{} did not answer within {} ms", peer.endpoint().text(),
                 timeout / 1ms);
}

Task<void> Connection::write_frames() {
  while (co_await outbox_.gather()) {
    watch_closely();
    while (!outbox_.gathered().empty() && state_ != State::closed) {
      sending_since_ = last_activity_ = now();
      const auto sent = co_await socket_.send_some(outbox_.gathered().next());
      if (sent) {
        outbox_.gathered().advance(*sent);
      } else {
        abort();
      }
    }
    sending_since_.reset();
    outbox_.release_gathered();
  }
}

/// Closing with unread input resets the connection, which can cost the peer its last replies.
Task<void> Connection::linger() {
  socket_.finish_sending();
  Timer deadline([this] { abort(); });
  deadline.arm_in(linger_timeout);
  const std::span<char> scrap(input_.extend(input_.capacity()), input_.capacity());
  while (deadline.armed() && (co_await socket_.receive(scrap)).value_or(0) > 0) {
  }
}

void Connection::watch_closely() {
  if (!std::exchange(watching_closely_, true)) {
    health_timer_.arm_in(std::min(health_interval, options_.idle_timeout));
  }
}

/// Runs each second while the connection holds spare memory or a send, else only at its idle limit.
void Connection::check_health() {
  watching_closely_ = false;
  const Instant time = now();
  if (const std::string_view stall = stall_at(time); !stall.empty()) {
    closing_warnings.warn("closed the connection with {}: {}", peer_.endpoint().text(), stall);
    return abort();
  }
  if (time - last_activity_ >= options_.idle_timeout) return abort();

  outbox_.drop_spare_memory();
  const std::size_t input_peak = std::exchange(input_peak_, input_.size());
  const bool input_is_large = is_open() && input_.capacity() > small_input_bytes;
  if (input_is_large && input_peak < input_.capacity() / 4) {
    input_is_oversized_ = true;
    socket_.cancel_receive();
  }
  if (input_is_large || sending_since_) return watch_closely();
  health_timer_.arm_at(last_activity_ + options_.idle_timeout);
}

/// How the peer has stalled; empty if it has not.
std::string_view Connection::stall_at(Instant time) const {
  const bool is_urgent = !is_open() || buffers_.is_contended();
  const Duration patience =
      std::min(is_urgent ? short_stall_timeout : stall_timeout, options_.idle_timeout);
  if (sending_since_ && (time - *sending_since_ >= patience || time >= finish_deadline_)) {
    return "it has stopped reading";
  }
  // A buffer that is mostly empty shrinks instead.
  const bool holds_a_large_frame =
      input_lease_.bytes() > 0 && input_.size() >= input_.capacity() / 4;
  if (is_urgent && holds_a_large_frame && receiving_since_ &&
      time - *receiving_since_ >= patience) {
    return "it has stopped within a frame, whose memory others need";
  }
  return {};
}

}  // namespace ramjet::protocol
