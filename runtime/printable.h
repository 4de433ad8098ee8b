#pragma once

#include <string>
#include <string_view>

namespace ramjet {

/// Text that is safe on one line of a terminal or a log: each byte of a control character becomes
/// \xNN, and all else stays as it is.
std::string printable(std::string_view text);

}  // namespace ramjet
