#pragma once

#include <span>
#include <string>

#include "bench/scaling/step.h"

// The steps come trial by trial, each from one core up. Each text ends with a newline.

namespace ramjet::bench {

std::string to_table(std::span<const Step> steps);
std::string to_json(std::span<const Step> steps);

}  // namespace ramjet::bench
