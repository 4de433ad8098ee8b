#include "config/quantity.h"

#include <absl/strings/ascii.h>
#include <absl/time/time.h>

#include <array>
#include <limits>

#include "protocol/text.h"

namespace ramjet::config {
namespace {

using protocol::excerpt;

/// Each is 1024 of the one before.
constexpr std::array<std::string_view, 5> size_units{"B", "KiB", "MiB", "GiB", "TiB"};

Result<std::uint64_t> parse_any_size(std::string_view text) {
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
  std::string unit = absl::AsciiStrToLower(std::string(text.substr(digits.size())));
  absl::StripLeadingAsciiWhitespace(&unit);
  const auto count = protocol::parse_integer<std::uint64_t>(digits);
  if (count && unit.empty()) return *count;

  for (std::size_t power = 0; count && power < size_units.size(); ++power) {
    if (unit != absl::AsciiStrToLower(std::string(size_units[power]))) continue;
    if (*count > std::numeric_limits<std::uint64_t>::max() >> (10 * power)) {
      return fail(std::errc::invalid_argument, "{} is too large", excerpt(text));
    }
    return *count << (10 * power);
  }
  return fail(std::errc::invalid_argument,
              "{} is not a size: write a whole number of B, KiB, MiB, GiB or TiB, such as \"4MiB\"",
              excerpt(text));
}

/// Abseil's units end at hours.
bool parse_with_days(std::string_view text, absl::Duration& duration) {
  const std::size_t unit = text.find_first_not_of("0123456789.");
  if (unit == std::string_view::npos || text[unit] != 'd') {
    return absl::ParseDuration(std::string(text), &duration);
  }
  absl::Duration rest;
  if (!absl::ParseDuration(std::string(text.substr(0, unit)) + "h", &duration) ||
      !absl::ParseDuration("0h" + std::string(text.substr(unit + 1)), &rest)) {
    return false;
  }
  duration = 24 * duration + rest;
  return true;
}

}  // namespace

Result<std::int64_t> parse_integer(std::string_view text, std::int64_t min, std::int64_t max) {
  const auto number = protocol::parse_integer<std::int64_t>(text);
  if (number && *number >= min && *number <= max) return *number;
  return fail(std::errc::invalid_argument, "{} is not a whole number from {} to {}", excerpt(text),
              min, max);
}

Result<std::uint64_t> parse_size(std::string_view text, std::uint64_t min, std::uint64_t max) {
  auto size = parse_any_size(text);
  if (size && (*size < min || *size > max)) {
    return fail(std::errc::invalid_argument, "{} is not from {} to {}", size_text(*size),
                size_text(min), size_text(max));
  }
  return size;
}

std::string size_text(std::uint64_t bytes) {
  std::size_t power = 0;
  for (; bytes != 0 && bytes % 1024 == 0 && power + 1 < size_units.size(); ++power) bytes /= 1024;
  return fmt::format("{}{}", bytes, size_units[power]);
}

Result<Duration> parse_duration(std::string_view text) {
  absl::Duration duration;
  if (!parse_with_days(text, duration) || duration < absl::ZeroDuration()) {
    return fail(std::errc::invalid_argument,
                "{} is not a duration: write a number of us, ms, s, m, h or d, such as \"30s\"",
                excerpt(text));
  }
  // Leaves room to add it to the clock.
  if (duration > absl::FromChrono(Duration::max() / 2)) {
    return fail(std::errc::invalid_argument, "{} is too long", excerpt(text));
  }
  return absl::ToChronoNanoseconds(duration);
}

std::string duration_text(Duration duration) {
  if (duration >= 7 * 24h && duration % 24h == 0h) return fmt::format("{}d", duration / 24h);
  return absl::FormatDuration(absl::FromChrono(duration));
}

}  // namespace ramjet::config
