#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace ramjet::test {

inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

/// Empty if the file cannot be read.
std::string contents_of(const std::string& path);

/// Makes or replaces the file, and makes the directories above it. Requires success.
void write_file(const std::string& path, std::string_view contents);

/// Bytes of every value, in which no misplaced piece goes unseen. One seed gives the same bytes.
std::string noise(std::size_t size, std::uint64_t seed = 1);

}  // namespace ramjet::test
