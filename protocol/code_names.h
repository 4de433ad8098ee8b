#pragma once

#include <cstdint>
#include <string>

#include "protocol/codes.h"

// As the labels of RocketMQ's metrics spell them.

namespace ramjet::protocol {

std::string name_of(RequestCode code);
std::string name_of(ResponseCode code);

/// Such as "v5_5_0".
std::string name_of_version(std::int32_t ordinal);

}  // namespace ramjet::protocol
