#pragma once

#include <sys/uio.h>

#include <cstddef>
#include <span>

#include "runtime/clock.h"
#include "runtime/descriptor.h"
#include "runtime/endpoint.h"
#include "runtime/io.h"
#include "runtime/result.h"
#include "runtime/socket_address.h"
#include "runtime/task.h"

namespace ramjet {

/// A TCP connection with Nagle's algorithm off. It may have one receive and one send in flight;
/// with neither, it may be moved, to another core too, or destroyed.
class Socket {
 public:
  /// Tries each of the endpoint's addresses for `timeout` at most.
  static Task<Result<Socket>> connect(Endpoint endpoint, Duration timeout);

  /// Yields the number of bytes that arrived, or 0 once the peer has closed.
  Task<Result<std::size_t>> receive(std::span<char> into);

  /// Yields how many bytes the kernel took, which is at least one and may not be all.
  Task<Result<std::size_t>> send_some(std::span<iovec> pieces);

  /// Asks a waiting receive to fail with std::errc::operation_canceled. The stream loses nothing.
  void cancel_receive() { receiving_.cancel(); }

  /// Ends the stream both ways, and with it any call in flight.
  void shut_down();

  /// Tells the peer, after the bytes already sent, that no more will come.
  void finish_sending();

  SocketAddress local_address() const { return SocketAddress::of_local_end(descriptor_.number()); }
  SocketAddress peer_address() const { return SocketAddress::of_peer(descriptor_.number()); }

 private:
  friend class Listener;

  explicit Socket(Descriptor descriptor);

  Descriptor descriptor_;
  IoSlot receiving_;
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
