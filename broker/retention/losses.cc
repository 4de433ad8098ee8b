#include "broker/retention/losses.h"

#include <algorithm>
#include <functional>
#include <map>

#include "runtime/cross_core.h"
#include "runtime/log.h"

namespace ramjet::broker {
namespace {

constexpr std::size_t max_lines = 20;

}  // namespace

Task<void> Losses::note_positions(const CatalogView& catalog,
                                  std::vector<protocol::ConsumerOffsets> offsets) {
  offsets_ = std::move(offsets);
  for (std::size_t owner = 0; owner < offsets_.size(); ++owner) {
    const Topic* topic = catalog.find_topic(offsets_[owner].topic);
    if (topic == nullptr || topic->is_internal) continue;
    for (const auto& [index, offset] : offsets_[owner].by_queue) {
      if (offset >= 0) positions_.push_back({owner, {topic->id, index}, offset});
    }
  }
  // What earlier expiries took has been reported.
  co_await skip_expired();
}

Task<std::vector<std::int64_t>> Losses::skip_expired() {
  std::vector<std::int64_t> skipped(offsets_.size());
  for (CoreId core = 0; core < core_count(); ++core) {
    skipped = co_await call_on(core, *this, &Losses::skip_expired_here, std::move(skipped));
  }
  co_return std::move(skipped);
}

std::vector<std::int64_t> Losses::skip_expired_here(std::vector<std::int64_t> skipped) {
  for (auto& [owner, queue, next] : positions_) {
    if (owner_of(queue) != this_core()) continue;
    const store::QueueOffset first = std::max(next, store_.queues(this_core()).range(queue).min);
    skipped[owner] += first - std::exchange(next, first);
  }
  return skipped;
}

Task<void> Losses::report() {
  using GroupAndTopic = std::pair<std::string_view, std::string_view>;
  const std::vector<std::int64_t> skipped = co_await skip_expired();
  std::map<GroupAndTopic, std::int64_t> sums;
  for (std::size_t owner = 0; owner < offsets_.size(); ++owner) {
    if (skipped[owner] > 0) sums[{offsets_[owner].group, offsets_[owner].topic}] += skipped[owner];
  }
  std::multimap<std::int64_t, GroupAndTopic, std::greater<>> largest_first;
  for (const auto& [names, count] : sums) largest_first.emplace(count, names);

  std::size_t lines = 0;
  std::int64_t unlisted = 0;
  for (const auto& [count, names] : largest_first) {
    if (++lines <= max_lines) {
      log::warn("group {} lost {} unread messages of topic {}", names.first, count, names.second);
    } else {
      unlisted += count;
    }
  }
  if (unlisted > 0) {
    log::warn("{} more subscriptions lost {} unread messages in all", lines - max_lines, unlisted);
  }
}

}  // namespace ramjet::broker
