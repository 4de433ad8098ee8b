#pragma once

#include <span>
#include <string>

#include "bench/report.h"

// Results for people and for programs. Each text ends with a newline.

namespace ramjet::bench {

std::string to_table(const Report& report);
std::string to_json(const Report& report);

std::string to_table(std::span<const ScalingStep> steps);
std::string to_json(std::span<const ScalingStep> steps);

}  // namespace ramjet::bench
