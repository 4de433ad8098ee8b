#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "runtime/result.h"

namespace ramjet {

class SocketAddress;

/// A block of IP addresses as people write it: "10.0.0.7", "10.0.0.0/24" or "fd00::/8".
class Network {
 public:
  static Result<Network> parse(std::string_view text);
  std::string text() const;

  /// An IPv4-mapped IPv6 address counts as its IPv4 address.
  bool contains(const SocketAddress& address) const;

  bool operator==(const Network&) const = default;

 private:
  /// IPv4 is mapped into IPv6.
  std::array<std::uint8_t, 16> address_{};
  unsigned prefix_bits_ = 0;
};

bool is_in_any(std::span<const Network> networks, const SocketAddress& address);

}  // namespace ramjet
