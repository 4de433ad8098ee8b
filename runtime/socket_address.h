#pragma once

#include <netinet/in.h>
#include <sys/socket.h>

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "runtime/endpoint.h"
#include "runtime/result.h"
#include "runtime/task.h"

namespace ramjet {

/// A numeric IPv4 or IPv6 address and a port, as the kernel takes them.
class SocketAddress {
 public:
  SocketAddress() = default;
  SocketAddress(const sockaddr* address, socklen_t size);
  /// `host` has 4 or 16 bytes, in network order.
  SocketAddress(std::string_view host, std::uint16_t port);

  /// Each yields an empty address if the socket has none.
  static SocketAddress of_local_end(int socket);
  static SocketAddress of_peer(int socket);

  sockaddr* data() { return reinterpret_cast<sockaddr*>(&v6_); }
  socklen_t size() const { return family() == AF_INET ? sizeof v4_ : sizeof v6_; }
  int family() const { return v4_.sin_family; }

  std::uint16_t port() const { return ntohs(v4_.sin_port); }
  /// In host byte order; an IPv4-mapped IPv6 address has one too.
  std::optional<std::uint32_t> ipv4() const;
  /// An IPv4 address is mapped into IPv6.
  std::array<std::uint8_t, 16> ipv6() const;
  Endpoint endpoint() const;

 private:
  // Both start with the family and the port.
  union {
    sockaddr_in6 v6_{};
    sockaddr_in v4_;
  };
};

/// Yields at least one address, IPv4 ones first. A name is looked up off the core.
Task<Result<std::vector<SocketAddress>>> resolve(Endpoint endpoint);

}  // namespace ramjet
