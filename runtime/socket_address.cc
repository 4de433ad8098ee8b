#include "runtime/socket_address.h"

#include <arpa/inet.h>
#include <netdb.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <string>

#include "runtime/assert.h"
#include "runtime/big_endian.h"
#include "runtime/blocking.h"

namespace ramjet {
namespace {

Result<std::vector<SocketAddress>> look_up(const Endpoint& endpoint) {
  const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  const std::string port = std::to_string(endpoint.port);
  if (const int error = getaddrinfo(endpoint.host.c_str(), port.c_str(), &hints, &found)) {
    return fail(std::errc::address_not_available, "cannot look up {}: {}", endpoint.host,
                gai_strerror(error));
  }
  std::vector<SocketAddress> addresses;
  for (const int family : {AF_INET, AF_INET6}) {
    for (const addrinfo* each = found; each != nullptr; each = each->ai_next) {
      if (each->ai_family == family) addresses.emplace_back(each->ai_addr, each->ai_addrlen);
    }
  }
  freeaddrinfo(found);
  return addresses;
}

}  // namespace

SocketAddress::SocketAddress(const sockaddr* address, socklen_t size) {
  std::memcpy(&v6_, address, std::min<std::size_t>(size, sizeof v6_));
}

SocketAddress::SocketAddress(std::string_view host, std::uint16_t port) {
  const bool is_ipv4 = host.size() == sizeof v4_.sin_addr;
  RAMJET_ASSERT(is_ipv4 || host.size() == sizeof v6_.sin6_addr);
  v6_.sin6_family = is_ipv4 ? AF_INET : AF_INET6;
  v6_.sin6_port = htons(port);
  std::memcpy(is_ipv4 ? static_cast<void*>(&v4_.sin_addr) : &v6_.sin6_addr, host.data(),
              host.size());
}

SocketAddress SocketAddress::of_local_end(int socket) {
  SocketAddress address;
  socklen_t size = sizeof address.v6_;
  getsockname(socket, address.data(), &size);
  return address;
}

SocketAddress SocketAddress::of_peer(int socket) {
  SocketAddress address;
  socklen_t size = sizeof address.v6_;
  getpeername(socket, address.data(), &size);
  return address;
}

std::optional<std::uint32_t> SocketAddress::ipv4() const {
  if (family() == AF_INET) return ntohl(v4_.sin_addr.s_addr);
  if (!IN6_IS_ADDR_V4MAPPED(&v6_.sin6_addr)) return std::nullopt;
  return load_big_endian<std::uint32_t>(reinterpret_cast<const char*>(&v6_.sin6_addr) + 12);
}

std::array<std::uint8_t, 16> SocketAddress::ipv6() const {
  std::array<std::uint8_t, 16> bytes{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff};
  if (family() == AF_INET) {
    std::memcpy(&bytes[12], &v4_.sin_addr, sizeof v4_.sin_addr);
  } else {
    std::memcpy(bytes.data(), &v6_.sin6_addr, bytes.size());
  }
  return bytes;
}

Endpoint SocketAddress::endpoint() const {
  std::array<char, INET6_ADDRSTRLEN> host{};
  if (const auto address = ipv4()) {
    const in_addr bytes{htonl(*address)};
    inet_ntop(AF_INET, &bytes, host.data(), host.size());
  } else {
    inet_ntop(AF_INET6, &v6_.sin6_addr, host.data(), host.size());
  }
  return {host.data(), port()};
}

Task<Result<std::vector<SocketAddress>>> resolve(Endpoint endpoint) {
  // An IPv4 address must not queue behind look-ups of names, which can hang for seconds.
  sockaddr_in numeric{.sin_family = AF_INET, .sin_port = htons(endpoint.port)};
  if (inet_pton(AF_INET, endpoint.host.c_str(), &numeric.sin_addr) == 1) {
    co_return std::vector{SocketAddress(reinterpret_cast<sockaddr*>(&numeric), sizeof numeric)};
  }
  co_return co_await run_blocking([&] { return look_up(endpoint); }, Pool::name_lookup);
}

}  // namespace ramjet
