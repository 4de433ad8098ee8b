#pragma once

#include <cstdint>
#include <string>

namespace ramjet {

/// What a port takes: plain connections, both kinds, or TLS alone.
enum class TlsMode : std::uint8_t { disabled, permissive, enforcing };

/// Whether a client is asked for a certificate. One that it shows must be valid.
enum class ClientAuth : std::uint8_t { none, optional, require };

/// Each path is that of a PEM file.
struct TlsOptions {
  TlsMode mode = TlsMode::permissive;
  /// Shown to clients, and to servers that ask. Without them, a self-signed one is made.
  std::string certificate;
  std::string key;
  ClientAuth client_auth = ClientAuth::none;
  std::string client_authority;

  /// Whether the connections that this process opens use TLS.
  bool outgoing = false;
  /// Vouches for their servers. By default the system's authorities do.
  std::string authority;
};

}  // namespace ramjet
