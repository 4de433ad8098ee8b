#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/result.h"

namespace ramjet::config {

struct JavaProperty {
  std::string name;
  std::string value;
  /// Where it starts, from 1.
  std::size_t line = 0;
};

/// Reads the syntax of java.util.Properties, but as UTF-8, and without the blanks after a value.
/// They come in the file's order, and of those that share a name only the last is kept.
Result<std::vector<JavaProperty>> parse_java_properties(std::string_view text,
                                                        std::string_view path);

}  // namespace ramjet::config
