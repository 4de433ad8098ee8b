#pragma once

// As `top -H` and /proc show them.

namespace ramjet {

/// Its number follows.
inline constexpr const char* core_thread_prefix = "ramjet-core-";
inline constexpr const char* background_thread_name = "ramjet-trailing";

}  // namespace ramjet
