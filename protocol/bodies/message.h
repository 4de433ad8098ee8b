#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "protocol/record.h"

// A stored message as people and scripts are shown it.

namespace ramjet::protocol {

class JsonWriter;

struct ExpandedBody {
  std::string bytes;
  /// Empty unless the bytes are still compressed.
  std::string_view compression{};
};

/// Undoes its producer's compression, if that is zlib.
ExpandedBody expand_body(const RecordView& record);

/// With \xNN for each byte that is not part of a character.
std::string as_utf8(std::string_view bytes);

std::string offset_message_id(const RecordView& record);
bool has_offset_id(const RecordView& record, const std::string& id);

/// Adds all but the topic to an open object. The body's bytes are exact, as far as they go.
void write_message(JsonWriter& json, const RecordView& record, std::size_t body_limit = SIZE_MAX);

}  // namespace ramjet::protocol
