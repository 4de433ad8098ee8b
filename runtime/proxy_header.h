#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

#include "runtime/result.h"
#include "runtime/socket_address.h"

namespace ramjet {

/// What a load balancer sends first, in version 1 or 2 of HAProxy's PROXY protocol.
struct ProxyHeader {
  static constexpr std::size_t max_bytes = 4096;

  /// Whether a stream with this first byte has one, rather than TLS or a frame.
  static bool starts_with(char first) { return first == 'P' || first == '\r'; }

  /// Yields nothing while `received` may still become a whole header.
  static Result<std::optional<ProxyHeader>> parse(std::string_view received);

  std::size_t size = 0;
  /// Nothing for the balancer's own connections, such as health checks.
  std::optional<SocketAddress> client{};
};

}  // namespace ramjet
