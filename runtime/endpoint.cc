#include "runtime/endpoint.h"

#include <absl/strings/match.h>
#include <arpa/inet.h>

#include <algorithm>
#include <cctype>
#include <charconv>

namespace ramjet {

Result<Endpoint> Endpoint::parse(std::string_view text) {
  const auto refuse = [&](std::string_view cause) {
    return fail(std::errc::invalid_argument, "\"{}\" is not HOST:PORT: {}", text, cause);
  };
  const std::size_t colon = text.rfind(':');
  if (colon == std::string_view::npos || text.ends_with(']')) return refuse("it has no port");

  std::string_view host = text.substr(0, colon);
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  if (bracketed) host = host.substr(1, host.size() - 2);
  if (host.empty()) return refuse("it has no host");
  const bool is_ipv6 = bracketed && host.find(':') != std::string_view::npos;
  const auto belongs_in_host = [&](unsigned char c) {
    return std::isalnum(c) != 0 || c == '.' || c == '-' || c == '_' ||
           (is_ipv6 && (c == ':' || c == '%'));
  };
  if (!std::ranges::all_of(host, belongs_in_host)) {
    return refuse("the host must be a name, an IPv4 address, or an IPv6 address in brackets");
  }

  std::uint16_t port = 0;
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data() + colon + 1, end, port);
  if (error != std::errc() || stop != end) return refuse("the port must be a number up to 65535");
  return Endpoint{std::string(host), port};
}

bool Endpoint::is_loopback() const {
  in_addr ipv4{};
  if (inet_pton(AF_INET, host.c_str(), &ipv4) == 1) {
    return ntohl(ipv4.s_addr) >> 24U == IN_LOOPBACKNET;
  }
  return absl::EqualsIgnoreCase(host, "localhost") || host == "::1";
}

std::string Endpoint::text() const {
  if (host.find(':') != std::string::npos) return fmt::format("[{}]:{}", host, port);
  return fmt::format("{}:{}", host, port);
}

}  // namespace ramjet
