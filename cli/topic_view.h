#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "protocol/bodies/json_writer.h"
#include "protocol/bodies/routes.h"

// How commands show a topic's queues on one broker.

namespace ramjet::cli {

/// "rw", "r-", "-w" or "--"
std::string permission_text(std::int32_t bits);

/// Adds to an open object.
void write_setup(protocol::JsonWriter& json, std::string_view topic,
                 const protocol::QueueData& setup);

}  // namespace ramjet::cli
