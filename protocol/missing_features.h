#pragma once

#include <cstdint>

#include "runtime/result.h"

namespace ramjet::protocol {

/// The answer to a request that has no handler. It names the feature, if it is one of RocketMQ's.
Error unsupported_request(std::int32_t code);

}  // namespace ramjet::protocol
