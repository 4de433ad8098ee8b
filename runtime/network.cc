#include "runtime/network.h"

#include <arpa/inet.h>

#include <algorithm>
#include <charconv>
#include <optional>

#include "runtime/printable.h"
#include "runtime/socket_address.h"

namespace ramjet {
namespace {

using Address = std::array<std::uint8_t, 16>;

constexpr std::array<std::uint8_t, 12> ipv4_prefix{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff};
constexpr unsigned ipv4_prefix_bits = 8 * ipv4_prefix.size();
constexpr unsigned address_bits = 8 * sizeof(Address);

bool is_ipv4(const Address& address) {
  return std::equal(ipv4_prefix.begin(), ipv4_prefix.end(), address.begin());
}

bool is_written_as_ipv4(std::string_view host) { return host.find(':') == std::string_view::npos; }

std::optional<Address> parse_address(const std::string& host) {
  if (host.find('\0') != std::string::npos) return std::nullopt;
  Address address{};
  std::ranges::copy(ipv4_prefix, address.begin());
  const int parsed = is_written_as_ipv4(host)
                         ? inet_pton(AF_INET, host.c_str(), &address[ipv4_prefix.size()])
                         : inet_pton(AF_INET6, host.c_str(), address.data());
  return parsed == 1 ? std::optional(address) : std::nullopt;
}

Address first_bits(Address address, unsigned count) {
  for (std::uint8_t& byte : address) {
    const unsigned kept = std::min(count, 8U);
    byte &= static_cast<std::uint8_t>(0xff00U >> kept);
    count -= kept;
  }
  return address;
}

}  // namespace

Result<Network> Network::parse(std::string_view text) {
  const auto refuse = [&](std::string_view cause) {
    constexpr std::size_t longest_shown = 64;
    return fail(std::errc::invalid_argument, "\"{}\" is not ADDRESS or ADDRESS/BITS: {}",
                printable(text.substr(0, longest_shown)), cause);
  };
  const std::string_view host = text.substr(0, text.find('/'));
  const auto address = parse_address(std::string(host));
  if (!address) return refuse("the address must be in numbers, with no port");

  const unsigned implied_bits = is_written_as_ipv4(host) ? ipv4_prefix_bits : 0;
  const unsigned most_bits = address_bits - implied_bits;
  unsigned bits = most_bits;
  if (host.size() < text.size()) {
    const char* end = text.data() + text.size();
    const auto [stop, error] = std::from_chars(text.data() + host.size() + 1, end, bits);
    if (error != std::errc() || stop != end || bits > most_bits) {
      return refuse(fmt::format("the bits must be a number up to {}", most_bits));
    }
  }

  Network network;
  network.prefix_bits_ = implied_bits + bits;
  network.address_ = first_bits(*address, network.prefix_bits_);
  return network;
}

std::string Network::text() const {
  std::array<char, INET6_ADDRSTRLEN> host{};
  unsigned bits = prefix_bits_;
  if (is_ipv4(address_)) {
    inet_ntop(AF_INET, &address_[ipv4_prefix.size()], host.data(), host.size());
    bits -= ipv4_prefix_bits;
  } else {
    inet_ntop(AF_INET6, address_.data(), host.data(), host.size());
  }
  return prefix_bits_ == address_bits ? host.data() : fmt::format("{}/{}", host.data(), bits);
}

bool Network::contains(const SocketAddress& address) const {
  // A socket whose peer has gone has no address, which must not pass for "::".
  if (address.family() == AF_UNSPEC) return false;
  const Address bytes = address.ipv6();
  return is_ipv4(bytes) == is_ipv4(address_) && first_bits(bytes, prefix_bits_) == address_;
}

bool is_in_any(std::span<const Network> networks, const SocketAddress& address) {
  return std::ranges::any_of(networks, [&](const Network& one) { return one.contains(address); });
}

}  // namespace ramjet
