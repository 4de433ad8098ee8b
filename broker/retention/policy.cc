#include "broker/retention/policy.h"

#include <algorithm>

namespace ramjet::broker {
namespace {

constexpr std::int64_t largest_reserve_bytes = 32_MiB;

std::int64_t bytes_above(std::int32_t percent, Space space) {
  const std::uint64_t allowed = (space.used_bytes + space.available_bytes) * percent / 100;
  return static_cast<std::int64_t>(space.used_bytes - allowed);
}

/// A disk that holds only a few segments is full before any percentage says so. And once the store
/// has spent its reserve, it takes no sends until twice as much is free.
std::int64_t bytes_lacking_to_grow(const Usage& usage) {
  const std::int64_t reserve = std::min(2 * usage.segment_bytes, largest_reserve_bytes);
  return usage.segment_bytes + 2 * reserve - static_cast<std::int64_t>(usage.disk.available_bytes);
}

}  // namespace

std::int32_t percent_used(Space space) {
  const std::uint64_t total = space.used_bytes + space.available_bytes;
  return total == 0 ? 0 : static_cast<std::int32_t>((space.used_bytes * 100 + total - 1) / total);
}

bool may_expire(const store::RetentionOptions& options, const Usage& usage, std::int32_t hour) {
  return options.hours.empty() || std::ranges::count(options.hours, hour) > 0 ||
         percent_used(usage.disk) > options.clean_percent || bytes_lacking_to_grow(usage) > 0;
}

std::optional<Excess> excess_of(const store::RetentionOptions& options, const Usage& usage) {
  if (const auto limit = static_cast<std::int64_t>(options.max_size);
      limit > 0 && usage.log_bytes > limit) {
    return Excess{
        usage.log_bytes - limit,
        fmt::format("the log takes {} bytes, above store.max_size ({})", usage.log_bytes, limit),
        false};
  }
  if (!options.force) return std::nullopt;
  if (const std::int64_t bytes = bytes_above(options.force_percent, usage.disk); bytes > 0) {
    return Excess{bytes, fmt::format("the disk is {}% full, above store.force_percent ({})",
                                     percent_used(usage.disk), options.force_percent)};
  }
  if (const std::int64_t bytes = bytes_lacking_to_grow(usage); bytes > 0) {
    return Excess{bytes, "the disk has no room for another segment, and store.force_clean is on"};
  }
  return std::nullopt;
}

std::int64_t segments_per_cut(const Usage& usage) {
  return bytes_lacking_to_grow(usage) > 0 ? 1 : 10;
}

bool has_freed_space(const Usage& before, const Usage& after) {
  const auto freed = static_cast<std::int64_t>(before.disk.used_bytes - after.disk.used_bytes);
  const std::int64_t removed = before.log_bytes - after.log_bytes;
  return removed <= 0 || 2 * freed >= removed;
}

std::optional<Error> refusal_for(const store::RetentionOptions& options, Space space,
                                 const std::string& path) {
  if (percent_used(space) <= options.refuse_percent) return std::nullopt;
  return fail(std::errc::no_space_on_device,
              "the disk of {} is {}% full, above store.refuse_percent ({})", path,
              percent_used(space), options.refuse_percent)
      .value();
}

}  // namespace ramjet::broker
