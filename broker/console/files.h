#pragma once

#include <optional>
#include <string_view>

#include "runtime/http.h"

namespace ramjet::broker {

/// One of the page's files, which are built into the program.
std::optional<http::Response> page_file(std::string_view path);

}  // namespace ramjet::broker
