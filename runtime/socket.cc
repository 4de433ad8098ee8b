#include "runtime/socket.h"

#include <netinet/tcp.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>

#include "runtime/timer.h"
#include "runtime/tls_session.h"

namespace ramjet {
namespace {

/// Left blocking: older kernels fail an io_uring call on a non-blocking socket instead of waiting.
Descriptor open_socket(const SocketAddress& address) {
  return Descriptor(::socket(address.family(), SOCK_STREAM | SOCK_CLOEXEC, 0));
}

void enable_option(const Descriptor& socket, int level, int option) {
  const int on = 1;
  setsockopt(socket.number(), level, option, &on, sizeof on);
}

Failure listen_failure(int error_number, const Endpoint& endpoint) {
  return fail_with_errno(error_number, fmt::format("cannot listen on {}", endpoint.text()));
}

}  // namespace

Socket::Socket(Descriptor descriptor) : descriptor_(std::move(descriptor)) {
  enable_option(descriptor_, IPPROTO_TCP, TCP_NODELAY);
}

Socket::Socket(Socket&& other) noexcept = default;
Socket& Socket::operator=(Socket&& other) noexcept = default;
Socket::~Socket() = default;

Task<Result<Socket>> Socket::connect(Endpoint endpoint, Duration timeout) {
  auto addresses = co_await resolve(endpoint);
  if (!addresses) co_return pass_on(addresses);

  int error_number = 0;
  for (SocketAddress& address : *addresses) {
    Descriptor descriptor = open_socket(address);
    if (!descriptor.valid()) {
      error_number = errno;
      continue;
    }
    IoSlot connecting;
    Timer deadline([&] { connecting.cancel(); });
    deadline.arm_in(timeout);
    const int result = co_await Io(
        {IoCall::Kind::connect, descriptor.number(), address.data(), address.size()}, &connecting);
    if (result == 0) co_return Socket(std::move(descriptor));
    error_number = deadline.armed() ? -result : ETIMEDOUT;
  }
  co_return fail_with_errno(error_number, fmt::format("cannot connect to {}", endpoint.text()));
}

Task<Result<std::size_t>> Socket::receive(std::span<char> into) {
  if (!peeked_.empty()) return receive_peeked(into);
  return tls_ ? receive_encrypted(into) : receive_plain(into);
}

Task<Result<std::size_t>> Socket::receive_plain(std::span<char> into) {
  const auto size = static_cast<std::uint32_t>(std::min<std::size_t>(into.size(), INT_MAX));
  const int result =
      co_await Io({IoCall::Kind::receive, descriptor_.number(), into.data(), size}, &receiving_);
  if (result < 0) co_return fail_with_errno(-result, "cannot receive");
  co_return static_cast<std::size_t>(result);
}

Task<Result<std::size_t>> Socket::receive_peeked(std::span<char> into) {
  const std::size_t count = peeked_.copy(into.data(), into.size());
  skip(count);
  peeked_.shrink_to_fit();
  co_return count;
}

Task<Result<std::string_view>> Socket::peek(std::size_t count) {
  std::array<char, 512> more;
  while (peeked_.size() < count) {
    const auto received = co_await (tls_ ? receive_encrypted(more) : receive_plain(more));
    if (!received) co_return pass_on(received);
    if (*received == 0) co_return fail(std::errc::connection_reset, "it closed the connection");
    peeked_.append(more.data(), *received);
  }
  co_return peeked_;
}

Task<Result<std::size_t>> Socket::send_some(std::span<iovec> pieces) {
  return tls_ ? send_encrypted(pieces) : send_plain(pieces);
}

Task<Result<void>> Socket::send_all(Iovecs pieces) {
  while (!pieces.empty()) {
    const auto sent = co_await send_some(pieces.next());
    if (!sent) co_return pass_on(sent);
    pieces.advance(*sent);
  }
  co_return {};
}

Task<Result<std::size_t>> Socket::send_plain(std::span<iovec> pieces) {
  msghdr message{.msg_iov = pieces.data(), .msg_iovlen = pieces.size()};
  const int result = co_await Io({IoCall::Kind::send, descriptor_.number(), &message});
  if (result <= 0) co_return fail_with_errno(result == 0 ? EPIPE : -result, "cannot send");
  co_return static_cast<std::size_t>(result);
}

void Socket::shut_down() { ::shutdown(descriptor_.number(), SHUT_RDWR); }

void Socket::finish_sending() {
  if (tls_) {
    // A courtesy, so not worth a wait.
    tls_->say_goodbye();
    const Buffer goodbye = tls_->take_output();
    ::send(descriptor_.number(), goodbye.data(), goodbye.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
  }
  ::shutdown(descriptor_.number(), SHUT_WR);
}

Task<Result<Listener>> Listener::bind(Endpoint endpoint) {
  auto addresses = co_await resolve(endpoint);
  if (!addresses) co_return pass_on(addresses);
  SocketAddress& address = addresses->front();

  Descriptor descriptor = open_socket(address);
  if (descriptor.valid()) enable_option(descriptor, SOL_SOCKET, SO_REUSEADDR);
  if (!descriptor.valid() || ::bind(descriptor.number(), address.data(), address.size()) != 0) {
    co_return listen_failure(errno, endpoint);
  }
  co_return Listener(std::move(descriptor));
}

Result<void> Listener::listen() {
  if (::listen(descriptor_.number(), SOMAXCONN) == 0) return {};
  const int error_number = errno;
  return listen_failure(error_number, address().endpoint());
}

Task<Result<Socket>> Listener::accept() {
  const int result = co_await Io({IoCall::Kind::accept, descriptor_.number()}, &accepting_);
  if (result < 0) co_return fail_with_errno(-result, "cannot accept a connection");
  Descriptor descriptor(result);
  if (is_reserved_for_files(result)) {
    co_return fail(std::errc::too_many_files_open,
                   "dropped a new connection: too many open files; raise the limit (ulimit -n)");
  }
  co_return Socket(std::move(descriptor));
}

}  // namespace ramjet
