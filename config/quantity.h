#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "runtime/clock.h"
#include "runtime/result.h"

// Numbers as people write them in settings and flags. Each text reads back as the same value.

namespace ramjet::config {

Result<std::int64_t> parse_integer(std::string_view text, std::int64_t min, std::int64_t max);

/// "512", "512B", "64KiB", "4MiB", "1GiB" or "2TiB". "GB" is refused: it means two things.
Result<std::uint64_t> parse_size(std::string_view text, std::uint64_t min, std::uint64_t max);
std::string size_text(std::uint64_t bytes);

/// "500ms", "1.5s", "1h30m" or "7d". Only "0" needs no unit.
Result<Duration> parse_duration(std::string_view text);
std::string duration_text(Duration duration);

}  // namespace ramjet::config
