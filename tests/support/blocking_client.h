#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <string_view>

#include "protocol/codec.h"
#include "protocol/reply.h"
#include "protocol/signature.h"
#include "runtime/descriptor.h"

namespace ramjet::test {

/// A connected, blocking loopback socket; invalid if nobody listens.
Descriptor connect_to(std::uint16_t port);

/// A RocketMQ client on a plain socket, which shares only the codecs with what it tests. It reads
/// only while it waits, or while a send would block. A wait that outlasts patience fails the test.
class BlockingClient {
 public:
  explicit BlockingClient(std::uint16_t port,
                          protocol::Encoding encoding = protocol::Encoding::json);
  /// Takes over an accepted socket, to play a server.
  explicit BlockingClient(Descriptor socket) : socket_(std::move(socket)) {}

  /// Sends a request without waiting for its reply, and yields its opaque.
  template <typename Request>
  std::int32_t start(const Request& request, protocol::RequestCode code = Request::code) {
    send_bytes(frame_of(request, code).view());
    return last_opaque_;
  }

  template <typename Request>
  void send_one_way(const Request& request) {
    send_bytes(frame_of(request, Request::code, true).view());
  }

  /// Yields the reply, whatever its code.
  template <typename Request>
  protocol::Reply exchange(const Request& request, protocol::RequestCode code = Request::code) {
    return reply_to(start(request, code));
  }

  /// Requires success. The response must own its bytes, which a SendResponse does not.
  template <typename Request>
  Request::Response call(const Request& request) {
    const protocol::Reply reply = exchange(request);
    require_success(reply);
    return decoded<typename Request::Response>(reply);
  }

  /// A request's bytes, under the next opaque.
  template <typename Request>
  Buffer frame_of(const Request& request, protocol::RequestCode code = Request::code,
                  bool one_way = false) {
    Buffer frame;
    protocol::encode_request(frame, encoding_, ++last_opaque_, one_way, request, code);
    if (!credentials.secret.empty()) protocol::sign_request(frame, 0, credentials);
    return frame;
  }
  std::int32_t last_opaque() const { return last_opaque_; }

  /// Sends all, unless the peer closes first.
  void send_bytes(std::string_view bytes);
  /// Sends what the kernel takes at once, and yields how much that is. Never reads.
  std::size_t offer_bytes(std::string_view bytes);
  /// Closes this direction only.
  void finish_sending();

  /// Requires that the reply comes before the peer closes.
  protocol::Reply reply_to(std::int32_t opaque);
  /// The oldest reply not yet taken; nothing once the peer has closed.
  std::optional<protocol::Reply> next_reply();
  /// The oldest of the peer's own requests not yet taken. Requires that there will be one.
  protocol::Reply next_request();

  /// What earlier waits have read and left.
  std::size_t replies_held() const { return replies_.size(); }
  std::size_t requests_held() const { return requests_.size(); }

  /// Reads until the peer closes.
  void wait_for_close();

  int descriptor() const { return socket_.number(); }

  static void require_success(const protocol::Reply& reply);

  /// Requires that the frame's fields fit. Views point into `reply`.
  template <typename Message>
  static Message decoded(const protocol::Reply& reply) {
    auto message = protocol::decode<Message>(reply.frame());
    if (!message) fail_test(message.error());
    return std::move(*message);
  }

  /// With a secret, it signs its requests.
  protocol::Credentials credentials;

 private:
  static void fail_test(const Error& error);

  short wait_for(short events);
  /// Yields false once the peer has closed.
  bool receive();

  Descriptor socket_;
  protocol::Encoding encoding_ = protocol::Encoding::json;
  std::int32_t last_opaque_ = 0;
  std::string input_;
  std::deque<protocol::Reply> replies_;
  std::deque<protocol::Reply> requests_;
};

}  // namespace ramjet::test
