#pragma once

#include <string>
#include <string_view>

#include "config/draft.h"

namespace ramjet::config {

Result<void> read_toml_file(Draft& draft, const std::string& path, std::string_view text);

/// "KEY=VALUE", where the value is TOML, or else a string without its quotes.
Result<void> read_override(Draft& draft, std::string_view assignment);

}  // namespace ramjet::config
