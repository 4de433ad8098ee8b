#pragma once

#include <sys/types.h>

#include <cstddef>
#include <string>
#include <string_view>

#include "runtime/result.h"

// Files that people name in a setting or a flag. These calls block, and every error names the file.

namespace ramjet {

/// Stops one byte past `max_bytes`.
Result<std::string> read_start_of_file(const std::string& path, std::size_t max_bytes);

/// The file's bytes without byte order marks. Fails if it has NUL bytes, as UTF-16 does.
Result<std::string> text_of_file(const std::string& path, std::string_view bytes);

/// Yields its text_of_file(). Fails if it is larger.
Result<std::string> read_text_file(const std::string& path, std::size_t max_bytes);

/// The file's one line, without its end.
Result<std::string> read_secret_file(const std::string& path);

/// Fails if it exists, and leaves nothing behind if it cannot be written.
Result<void> write_new_file(const std::string& path, const std::string& text, mode_t mode);

}  // namespace ramjet
