#pragma once

#include <optional>
#include <string>
#include <vector>

#include "bench/workload.h"
#include "cli/command.h"

namespace ramjet::cli {

/// A flag with no default, whose `parse` yields a Result of the value.
template <typename T, typename Parse>
Flag optional_flag(std::string names, std::string value_name, std::string help,
                   std::optional<T>& target, Parse parse) {
  return {std::move(names), std::move(value_name), std::move(help), "",
          [&target, parse](std::string_view text) {
            return parse(text).map([&](auto value) { target = static_cast<T>(value); });
          }};
}

inline auto positive_up_to(std::int64_t max) {
  return [max](std::string_view text) { return parse_number(text, 1, max); };
}

/// `own` and then the flags that both benchmarks have.
std::vector<Flag> with_workload_flags(std::vector<Flag> own, bench::Workload& workload, bool& json);

}  // namespace ramjet::cli
