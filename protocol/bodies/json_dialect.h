#pragma once

#include <cstddef>
#include <string_view>

#include "runtime/buffer.h"
#include "runtime/result.h"

namespace ramjet::protocol {

inline constexpr std::size_t max_json_depth = 32;

/// Quotes the keys that fastjson leaves bare, and measures the document before anything is built
/// from it. Fails with invalid_parameter past max_json_depth or `max_values`, and leaves all other
/// faults for the real parser to find.
Result<Buffer> standardise_json(std::string_view text, std::size_t max_values);

}  // namespace ramjet::protocol
