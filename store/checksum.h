#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "runtime/buffer.h"

// Each binary file under ramjet/ ends with a checksum of the rest.

namespace ramjet::store {

std::string with_checksum(Buffer contents);

/// Yields nothing on a mismatch.
std::optional<std::string_view> without_checksum(std::string_view bytes);

}  // namespace ramjet::store
