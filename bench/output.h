#pragma once

#include <string>

#include "bench/report.h"

// Results for people and for programs. Each text ends with a newline.

namespace ramjet::bench {

std::string to_table(const Report& report);
std::string to_json(const Report& report);

}  // namespace ramjet::bench
