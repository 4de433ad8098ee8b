#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "store/ids.h"

namespace ramjet::store::offline {

/// A part of one segment, from a record's start to the next sound record or the segment's end.
struct Stretch {
  LogOffset start = 0;
  LogOffset end = 0;
  /// Of a sound record beside it.
  std::int64_t store_time_ms = 0;

  std::int64_t length() const { return end - start; }
};

enum class Remedy {
  /// The next start sees to it unaided.
  start,
  repair,
  /// Only a person can tell what to do.
  by_hand,
};

/// Something that is wrong with a store.
struct Finding {
  enum class Kind { damage, lost_messages, torn_tail, segment, queue, state_file, variant };

  struct Messages {
    std::string topic;
    std::int32_t queue_index = 0;
    QueueRange offsets;
  };

  Kind kind{};
  Remedy remedy{};
  /// Empty for lost messages.
  std::string file;
  std::optional<Stretch> stretch;
  std::optional<Messages> messages;
  std::string cause;
};

/// Hears of each thing as it is found, since a store may have more faults than memory has room.
class Observer {
 public:
  virtual void found(const Finding& finding) = 0;
  /// In bytes. The total may be more than the work turns out to need.
  virtual void advanced(std::int64_t done, std::int64_t total) = 0;

 protected:
  ~Observer() = default;
};

}  // namespace ramjet::store::offline
