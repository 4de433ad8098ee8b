#include "tests/support/ports.h"

#include <doctest/doctest.h>
#include <sys/socket.h>

#include <fstream>
#include <vector>

#include "runtime/descriptor.h"

namespace ramjet::test {
namespace {

// Ports go in blocks. Whoever binds a block's first port holds the lease on all of it, so the
// kernel arbitrates between programs, and ends the lease however a program dies.
constexpr int block_size = 5;
constexpr int offset_in_block = 3;
constexpr int lowest_port = 12000;

int first_ephemeral_port() {
  int port = 0;
  std::ifstream("/proc/sys/net/ipv4/ip_local_port_range") >> port;
  return port;
}

/// Invalid if the port is taken.
Descriptor bind_to(int port) {
  Descriptor socket(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const sockaddr_in address = loopback_address(static_cast<std::uint16_t>(port));
  if (bind(socket.number(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
    return {};
  }
  return socket;
}

bool rest_is_free(int block) {
  for (int port = block + 1; port < block + block_size; ++port) {
    if (!bind_to(port).valid()) return false;
  }
  return true;
}

}  // namespace

std::uint16_t free_port() {
  static std::vector<Descriptor> leases;
  const int end = first_ephemeral_port();
  for (int block = lowest_port; block + block_size <= end; block += block_size) {
    Descriptor lease = bind_to(block);
    if (!lease.valid() || !rest_is_free(block)) continue;
    leases.push_back(std::move(lease));
    return static_cast<std::uint16_t>(block + offset_in_block);
  }
  FAIL("no port is free between ", lowest_port, " and the first ephemeral one, ", end);
  return 0;
}

std::string loopback(std::uint16_t port) { return "127.0.0.1:" + std::to_string(port); }

sockaddr_in loopback_address(std::uint16_t port) {
  return {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

}  // namespace ramjet::test
