#pragma once

#include <string_view>

namespace ramjet::cli {

/// Such as "0.1.0".
std::string_view version_number();
std::string_view version_commit();

}  // namespace ramjet::cli
