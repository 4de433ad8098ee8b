#pragma once

#include <cstddef>
#include <cstdint>
#include <random>
#include <string>
#include <string_view>
#include <vector>

#include "bench/fingerprint.h"
#include "bench/wall_clock.h"
#include "bench/workload.h"
#include "runtime/buffer.h"

namespace ramjet::bench {

inline constexpr std::string_view producer_group = "ramjet-bench-producers";

/// The same in every run. A Stamp overwrites its start.
std::string unstamped_body(std::size_t size);

/// Send requests like the stock Java client's. They are encoded once, so making one is a copy and
/// a few patches of fixed width.
class SendFrames {
 public:
  /// All opaques from here to max_window higher have the same number of digits.
  static constexpr std::int32_t first_opaque = 100'000;

  struct Send {
    std::int32_t opaque = first_opaque;
    std::size_t queue = 0;
    Instant due;
  };

  /// Keys are unique among the SendFrames of one run that have different `source`s.
  SendFrames(const Workload& workload, std::uint64_t run, std::uint8_t source);

  void append(Buffer& out, const Send& send);

  /// Of all that it has made, if the workload verifies.
  Fingerprint fingerprint() const { return fingerprint_; }

 private:
  /// A frame up to its body, and where its patches go.
  struct Head {
    Buffer bytes;
    std::size_t opaque_at = 0;
    std::size_t born_time_at = 0;
    std::size_t key_at = 0;
    std::size_t timer_at = 0;
  };

  Head encode_head(std::int32_t queue) const;
  void write_key(char* destination);
  void note_key_at(const char* key);
  /// Yields when the message is due.
  Instant write_timer(char* destination, Instant send_due);

  const Workload& workload_;
  const std::uint64_t run_;
  std::uint64_t next_key_;
  const WallClock wall_clock_;
  std::mt19937_64 random_;
  Fingerprint fingerprint_;

  /// One message, or a batch of equal entries.
  Buffer body_;
  /// Within an entry.
  std::size_t stamp_at_ = 0;
  std::size_t entry_key_at_ = 0;
  /// By queue.
  std::vector<Head> heads_;
};

}  // namespace ramjet::bench
