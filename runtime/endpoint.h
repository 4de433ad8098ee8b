#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "runtime/result.h"

namespace ramjet {

/// A TCP address as people write it: "10.0.0.1:9876", "[::1]:9876" or "broker.example.com:10911".
struct Endpoint {
  /// A name or a numeric address, without brackets.
  std::string host;
  std::uint16_t port = 0;

  /// Checks the form only, and looks nothing up.
  static Result<Endpoint> parse(std::string_view text);

  std::string text() const;

  /// Whether it stands for all of this machine's addresses.
  bool is_wildcard() const { return host == "0.0.0.0" || host == "::"; }
  /// Whether it is known, without a look-up, to be out of other machines' reach.
  bool is_loopback() const;

  bool operator==(const Endpoint&) const = default;
};

}  // namespace ramjet
