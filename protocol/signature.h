#pragma once

#include <cstddef>
#include <string_view>

#include "protocol/frame.h"
#include "protocol/security.h"
#include "runtime/buffer.h"

// RocketMQ's request signature: HMAC-SHA1 of the fields' values, in the order of their keys, and
// then the body. It covers neither the keys, nor the request's code, nor the time.

namespace ramjet::protocol {

inline constexpr std::string_view user_field = "AccessKey";

/// Adds a user and a signature to the request that fills `out` from `start` on.
void sign_request(Buffer& out, std::size_t start, const Credentials& credentials);

/// Never true for an empty secret, so that can stand for a user that does not exist.
bool is_signed_with(const Frame& request, std::string_view secret);

/// The time that it takes tells nothing of either.
bool is_same_secret(std::string_view one, std::string_view other);

}  // namespace ramjet::protocol
