#pragma once

#include <string>
#include <string_view>

#include "protocol/bodies/json_writer.h"
#include "protocol/record.h"

// How commands show a stored message. A body that its producer compressed with zlib is expanded.

namespace ramjet::cli {

/// One line, with \xNN for each byte that is a control character or not UTF-8.
std::string shown(std::string_view bytes);

/// The body, shown so.
void print_body(const protocol::RecordView& record);

/// The whole message, with the exact bytes of its body. The first adds all but the topic to an
/// open object.
void write_message(protocol::JsonWriter& json, const protocol::RecordView& record);
void print_message_json(std::string_view broker, const protocol::RecordView& record);

}  // namespace ramjet::cli
