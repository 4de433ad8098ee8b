#pragma once

#include <string_view>

#include "protocol/record.h"

// How commands show a stored message. A body that its producer compressed with zlib is expanded.

namespace ramjet::cli {

/// The body on one line, with \xNN for each byte that is a control character or not UTF-8.
void print_body(const protocol::RecordView& record);

/// The whole message, with the exact bytes of its body.
void print_message_json(std::string_view broker, const protocol::RecordView& record);

}  // namespace ramjet::cli
