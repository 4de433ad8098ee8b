#pragma once

#include <string>
#include <string_view>

#include "protocol/record.h"

// How commands show a stored message. A body that its producer compressed with zlib is expanded.
// No text from here has a control character.

namespace ramjet::cli {

/// On one line. Past `most_bytes` it is cut short.
std::string body_text(const protocol::RecordView& record, std::size_t most_bytes = SIZE_MAX);
/// "-" if it has none.
std::string property_text(const protocol::RecordView& record, std::string_view name);

void print_body(const protocol::RecordView& record);
/// The whole message, with the exact bytes of its body.
void print_message_json(std::string_view broker, const protocol::RecordView& record);

}  // namespace ramjet::cli
