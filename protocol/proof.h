#pragma once

#include <cstddef>
#include <string>
#include <string_view>

// How Ramjet's brokers show each other that they have the same secret. Both values are text.

namespace ramjet::protocol {

inline constexpr std::size_t nonce_bytes = 32;
inline constexpr std::size_t proof_bytes = 64;

std::string new_nonce();

/// HMAC-SHA256. With SHA-1, a proof could be passed off as a request's signature.
std::string proof_of(std::string_view claim, std::string_view secret);

}  // namespace ramjet::protocol
