#include "bench/figures.h"

#include <fmt/format.h>

#include <cmath>

namespace ramjet::bench {

double rounded(double number) { return std::round(number * 1e6) / 1e6; }

std::string grouped(std::uint64_t number) {
  if (number < 1000) return std::to_string(number);
  return fmt::format("{},{:03}", grouped(number / 1000), number % 1000);
}

std::string grouped(double number) {
  return grouped(static_cast<std::uint64_t>(std::round(number)));
}

std::string with_unit(Duration duration) {
  if (duration < 1ms) return fmt::format("{:.0f} µs", in_microseconds(duration));
  if (duration < 1s) return fmt::format("{:.2f} ms", in_microseconds(duration) / 1e3);
  return fmt::format("{:.2f} s", in_seconds(duration));
}

}  // namespace ramjet::bench
