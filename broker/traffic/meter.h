#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "broker/catalog/view.h"
#include "runtime/buckets.h"
#include "runtime/units.h"
#include "store/ids.h"

namespace ramjet::broker {

/// Messages that have come or gone. The bytes are those of whole records.
struct Flow {
  std::int64_t messages = 0;
  std::int64_t bytes = 0;
  std::int64_t requests = 0;

  Flow& operator+=(const Flow& other) {
    return *this = {messages + other.messages, bytes + other.bytes, requests + other.requests};
  }
  Flow operator-(const Flow& other) const {
    return {messages - other.messages, bytes - other.bytes, requests - other.requests};
  }
};

inline constexpr auto message_size_bounds =
    std::to_array<std::int64_t>({1_KiB, 4_KiB, 512_KiB, 1_MiB, 2_MiB, 4_MiB});

/// What producers have sent to one topic.
struct Intake {
  std::int64_t messages = 0;
  std::int64_t bytes = 0;
  /// One for each request: the mean of a batch.
  Buckets<message_size_bounds> sizes;

  Flow flow() const { return {messages, bytes, sizes.count()}; }
};

/// What one group has done with one topic.
struct Outflow {
  Flow pulled;
  /// Those that it has sent back to be retried, and those that it has given up on.
  std::int64_t retries = 0;
  std::int64_t dead_letters = 0;
};

/// Since the start. The totals keep what deleted topics and groups have added.
struct Traffic {
  Flow in;
  Flow out;
  std::int64_t empty_pulls = 0;
  absl::flat_hash_map<store::TopicId, Intake> intakes;
  /// By topic, then group.
  absl::flat_hash_map<store::TopicId, std::map<std::string, Outflow, std::less<>>> outflows;
};

/// Counts what passes through one core's connections. A topic gets its counters when the core
/// learns of it, so counting a send allocates nothing.
class Meter {
 public:
  explicit Meter(CatalogView& catalog);
  Meter(const Meter&) = delete;

  void count_send(store::TopicId topic, std::int64_t messages, std::int64_t bytes);
  void count_pull(store::TopicId topic, std::string_view group, std::int64_t messages,
                  std::int64_t bytes);
  void count_empty_pull() { ++counted_.empty_pulls; }
  void count_failure(std::string_view topic, std::string_view group, bool is_dead);

  /// Leaves out the topics that have had no traffic.
  void add_to(Traffic* sum);

 private:
  Outflow* outflow_of(store::TopicId topic, std::string_view group);

  const CatalogView& catalog_;
  Traffic counted_;
};

}  // namespace ramjet::broker
