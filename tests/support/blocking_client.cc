#include "tests/support/blocking_client.h"

#include <doctest/doctest.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "tests/support/eventually.h"
#include "tests/support/ports.h"

namespace ramjet::test {
namespace {

protocol::Reply take_first(std::deque<protocol::Reply>& frames) {
  protocol::Reply first = std::move(frames.front());
  frames.pop_front();
  return first;
}

}  // namespace

Descriptor connect_to(std::uint16_t port) {
  Descriptor socket(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const sockaddr_in address = loopback_address(port);
  if (connect(socket.number(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
    return {};
  }
  const int on = 1;
  setsockopt(socket.number(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  return socket;
}

BlockingClient::BlockingClient(std::uint16_t port, protocol::Encoding encoding)
    : socket_(connect_to(port)), encoding_(encoding) {
  if (!socket_.valid()) FAIL("cannot connect to port ", port);
}

void BlockingClient::send_bytes(std::string_view bytes) {
  for (;;) {
    bytes.remove_prefix(offer_bytes(bytes));
    if (bytes.empty()) return;
    // The peer may be waiting for its replies to be read.
    if (wait_for(POLLIN | POLLOUT) != POLLOUT && !receive()) return;
  }
}

std::size_t BlockingClient::offer_bytes(std::string_view bytes) {
  const ssize_t sent = send(descriptor(), bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
  return static_cast<std::size_t>(std::max<ssize_t>(sent, 0));
}

void BlockingClient::finish_sending() { shutdown(descriptor(), SHUT_WR); }

protocol::Reply BlockingClient::reply_to(std::int32_t opaque) {
  for (std::size_t index = 0;; ++index) {
    while (index == replies_.size()) {
      if (!receive()) FAIL("the peer closed before it answered request ", opaque);
    }
    if (replies_[index].frame().header.opaque != opaque) continue;
    protocol::Reply reply = std::move(replies_[index]);
    replies_.erase(replies_.begin() + static_cast<std::ptrdiff_t>(index));
    return reply;
  }
}

std::optional<protocol::Reply> BlockingClient::next_reply() {
  while (replies_.empty()) {
    if (!receive()) return std::nullopt;
  }
  return take_first(replies_);
}

protocol::Reply BlockingClient::next_request() {
  while (requests_.empty()) {
    if (!receive()) FAIL("the peer closed before it made a request");
  }
  return take_first(requests_);
}

void BlockingClient::wait_for_close() {
  while (receive()) {
  }
}

void BlockingClient::require_success(const protocol::Reply& reply) {
  const protocol::Header& header = reply.frame().header;
  if (header.code != 0) FAIL("refused with ", header.code, ": ", std::string(header.remark));
}

void BlockingClient::fail_test(const Error& error) { FAIL(error.message); }

short BlockingClient::wait_for(short events) {
  pollfd wanted{.fd = descriptor(), .events = events};
  int ready = 0;
  do {
    ready = poll(&wanted, 1, static_cast<int>(patience / 1ms));
  } while (ready < 0 && errno == EINTR);
  if (ready != 1) FAIL("patience ran out: the peer is silent");
  return wanted.revents;
}

bool BlockingClient::receive() {
  wait_for(POLLIN);
  std::array<char, 64_KiB> bytes;
  const ssize_t count = recv(descriptor(), bytes.data(), bytes.size(), 0);
  if (count <= 0) return false;
  input_.append(bytes.data(), static_cast<std::size_t>(count));

  protocol::FrameParser parser;
  std::span<char> rest = input_;
  for (;;) {
    const auto size = protocol::frame_size({rest.data(), rest.size()});
    if (!size) fail_test(size.error());
    if (*size == 0 || *size > rest.size()) break;
    const auto frame = parser.parse(rest.first(*size));
    if (!frame) fail_test(frame.error());
    (frame->header.is_response() ? replies_ : requests_).emplace_back(*frame);
    rest = rest.subspan(*size);
  }
  input_.erase(0, input_.size() - rest.size());
  return true;
}

}  // namespace ramjet::test
