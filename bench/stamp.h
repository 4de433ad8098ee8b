#pragma once

#include <cstdint>
#include <cstring>
#include <optional>
#include <string_view>

#include "bench/workload.h"

namespace ramjet::bench {

/// The start of each body. Only the process that wrote it makes sense of it.
struct Stamp {
  /// Random, to tell this run's messages from older ones.
  std::uint64_t run = 0;
  /// When the send was due or, of a timer, the message.
  Instant due;

  void write_to(char* body) const { std::memcpy(body, this, sizeof *this); }

  static std::optional<Stamp> of(std::string_view body) {
    if (body.size() < sizeof(Stamp)) return std::nullopt;
    Stamp stamp;
    std::memcpy(&stamp, body.data(), sizeof stamp);
    return stamp;
  }
};

static_assert(sizeof(Stamp) == Workload::min_size);

}  // namespace ramjet::bench
