#pragma once

#include "runtime/buckets.h"

namespace ramjet::store {

inline constexpr auto write_size_bounds =
    std::to_array<std::int64_t>({1 << 10, 1 << 12, 1 << 14, 1 << 16, 1 << 18, 1 << 20, 1 << 22});

/// The bytes that went into each write of the log.
using WriteSizes = Buckets<write_size_bounds>;

}  // namespace ramjet::store
