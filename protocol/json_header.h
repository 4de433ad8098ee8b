#pragma once

#include <span>

#include "protocol/frame.h"

namespace ramjet::protocol {

/// FrameParser's JSON half. Unescapes `text` in place and puts the fields in `storage`; the
/// result points into both. Skips unknown members, unless they nest more than 16 deep.
Result<Header> parse_json_header(std::span<char> text, std::span<Field> storage);

}  // namespace ramjet::protocol
