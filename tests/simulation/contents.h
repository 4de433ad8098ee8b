#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "tests/simulation/random.h"

namespace ramjet::simulation {

inline constexpr std::uint64_t sector_bytes = 512;

constexpr std::uint64_t sectors_for(std::uint64_t bytes) {
  return (bytes + sector_bytes - 1) / sector_bytes;
}

/// Decides which unsynced changes had reached the disk when the rest were lost.
struct Luck {
  Random& random;
  unsigned percent_kept = 0;

  bool keeps() const { return random.percent(percent_kept); }
};

/// A file's bytes, as the page cache has them and as the disk may. Each sector, and the size, goes
/// to the disk on its own, in any of the states that it has had since its last sync.
class Contents {
 public:
  /// Counts changes. A sync covers those before the moment at which it began.
  using Moment = std::uint64_t;

  std::uint64_t size() const { return shape_.cached().size; }
  void read(std::uint64_t offset, std::span<char> into) const;
  void write(std::uint64_t offset, std::string_view bytes);
  void resize(std::uint64_t size);
  void allocate(std::uint64_t size);

  /// Whether the disk has given space to that sector, and to how many in all.
  bool has_space_for(std::uint64_t sector) const;
  std::uint64_t used_sectors() const;

  Moment moment() const { return moment_; }
  void sync(Moment begun);

  /// As Linux does: what did not reach the disk stays in the cache, marked clean.
  void fail_sync(Luck luck);
  void drop_cache_from(std::uint64_t offset);
  void cut_power(Luck luck);

 private:
  template <typename State>
  struct History {
    State durable{};
    std::vector<std::pair<Moment, State>> unsynced;
    /// What the cache shows after a failed sync.
    std::optional<State> phantom;

    const State& cached() const;
    void sync(Moment begun);
    void lose_unsynced(Luck luck);
  };

  struct Sector {
    std::array<char, sector_bytes> bytes{};
    bool is_written = false;
  };
  struct Shape {
    std::uint64_t size = 0;
    std::uint64_t reserved_sectors = 0;
  };

  Sector& change(History<Sector>& history);
  void wipe_from(std::uint64_t offset);

  Moment moment_ = 0;
  History<Shape> shape_;
  /// One that is absent is zeros.
  std::map<std::uint64_t, History<Sector>> sectors_;
};

template <typename State>
const State& Contents::History<State>::cached() const {
  if (!unsynced.empty()) return unsynced.back().second;
  return phantom ? *phantom : durable;
}

}  // namespace ramjet::simulation
