#pragma once

#include <sys/uio.h>

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "runtime/clock.h"
#include "runtime/descriptor.h"
#include "runtime/endpoint.h"
#include "runtime/io.h"
#include "runtime/iovecs.h"
#include "runtime/result.h"
#include "runtime/socket_address.h"
#include "runtime/task.h"

namespace ramjet {

class TlsSession;

/// A TCP connection with Nagle's algorithm off, plain or under TLS. It may have one receive and one
/// send in flight; with neither, it may be moved, to another core too, or destroyed.
class Socket {
 public:
  /// Tries each of the endpoint's addresses for `timeout` at most.
  static Task<Result<Socket>> connect(Endpoint endpoint, Duration timeout);

  Socket(Socket&& other) noexcept;
  Socket& operator=(Socket&& other) noexcept;
  ~Socket();

  /// Yields the number of bytes that arrived, or 0 once the peer has closed.
  [[clang::coro_wrapper]] Task<Result<std::size_t>> receive(std::span<char> into);

  /// Yields how many bytes the kernel took, which is at least one and may not be all.
  [[clang::coro_wrapper]] Task<Result<std::size_t>> send_some(std::span<iovec> pieces);
  Task<Result<void>> send_all(Iovecs pieces);

  /// Yields `count` bytes or more, and leaves them to be received. Fails with
  /// std::errc::connection_reset if the peer closes first.
  Task<Result<std::string_view>> peek(std::size_t count);
  /// Drops the first of those.
  void skip(std::size_t count) { peeked_.erase(0, count); }

  /// For Tls. Shakes hands; afterwards all bytes go through the session.
  Task<Result<void>> start_tls(std::unique_ptr<TlsSession> session);
  bool is_encrypted() const { return tls_ != nullptr; }

  /// Asks a waiting receive to fail with std::errc::operation_canceled. The stream loses nothing.
  void cancel_receive() {
    is_receive_cancelled_ = true;
    receiving_.cancel();
  }

  /// Ends the stream both ways, and with it any call in flight.
  void shut_down();

  /// Tells the peer, after the bytes already sent, that no more will come.
  void finish_sending();

  SocketAddress peer_address() const { return SocketAddress::of_peer(descriptor_.number()); }

 private:
  friend class Listener;

  explicit Socket(Descriptor descriptor);

  Task<Result<std::size_t>> receive_plain(std::span<char> into);
  Task<Result<std::size_t>> receive_peeked(std::span<char> into);
  Task<Result<std::size_t>> send_plain(std::span<iovec> pieces);

  // In socket_tls.cc.
  Task<Result<std::size_t>> receive_encrypted(std::span<char> into);
  Task<Result<std::size_t>> receive_records(std::size_t readers_room);
  Task<Result<std::size_t>> send_encrypted(std::span<iovec> pieces);
  Task<Result<void>> send_records();

  Descriptor descriptor_;
  IoSlot receiving_;
  /// One receive under TLS may take several calls, and a cancellation can fall between them.
  bool is_receive_cancelled_ = false;
  std::string peeked_;
  std::unique_ptr<TlsSession> tls_;
};

/// A port. Binding and listening are apart, so that a server can learn early that its port is
/// taken, and still open it only when it is ready.
class Listener {
 public:
  /// Port 0 picks a free one.
  static Task<Result<Listener>> bind(Endpoint endpoint);

  Result<void> listen();

  /// A peer that would take a descriptor reserved for files is dropped, with
  /// std::errc::too_many_files_open. No failure is final.
  Task<Result<Socket>> accept();

  /// Asks a waiting accept to fail with std::errc::operation_canceled.
  void cancel_accept() { accepting_.cancel(); }

  SocketAddress address() const { return SocketAddress::of_local_end(descriptor_.number()); }

 private:
  explicit Listener(Descriptor descriptor) : descriptor_(std::move(descriptor)) {}

  Descriptor descriptor_;
  IoSlot accepting_;
};

}  // namespace ramjet
