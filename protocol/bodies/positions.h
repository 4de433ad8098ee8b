#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "protocol/bodies/clients.h"
#include "protocol/codes.h"

// The bodies that say where consumers are in their queues, or are to go.

namespace ramjet::protocol {

/// fastjson writes each key as an object, which is not JSON, and reads no other form.
using Positions = std::map<MessageQueue, std::int64_t>;

struct ResetOffsets {
  Positions positions;
};

/// The C++ client has a shape of its own.
std::string to_json(const ResetOffsets& reset, Language reader);
Result<ResetOffsets> parse_reset_offsets(std::string_view text);

struct MemberStatus {
  Positions positions;
};

/// Fails with invalid_parameter.
Result<MemberStatus> parse_member_status(std::string_view text);

struct GroupStatus {
  std::map<std::string, Positions> by_client_id;
};

std::string to_json(const GroupStatus& status);

}  // namespace ramjet::protocol
