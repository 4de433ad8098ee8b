#include "broker/retention/retention.h"

#include <algorithm>
#include <ctime>

#include "broker/retention/losses.h"
#include "runtime/blocking.h"

namespace ramjet::broker {
namespace {

using store::LogOffset;

constexpr Duration interval_while_refusing = 1s;
constexpr Duration longest_wait_for_space = 10s;
constexpr Duration shortest_pause = 10ms;
constexpr Duration longest_pause = 1min;

/// It may read the time zone's file.
std::int32_t local_hour() {
  const std::time_t seconds = wall_time_ms() / 1000;
  std::tm local{};
  localtime_r(&seconds, &local);
  return local.tm_hour;
}

}  // namespace

Task<void> Retention::start() {
  co_await guard();
  running_.spawn(keep_guarding());
  running_.spawn(keep_cleaning());
}

Task<void> Retention::stop() {
  stopping_.request();
  dependants_.end_letting_go();
  co_await store_.end_waits();
  co_await running_.drain();
}

/// The next segment is reserved when the last is half full, so both moments matter.
Task<void> Retention::wait_for_growth(LogOffset end, Duration longest) {
  const std::int64_t half = store_.layout().segment_size() / 2;
  co_await store_.wait_for_log_past(end - end % half + half, now() + longest);
}

/// A loop of its own, since a writer can fill the disk during one cut.
Task<void> Retention::keep_guarding() {
  for (LogOffset end = store_.confirmed_end(); !stopping_.requested(); co_await guard()) {
    co_await wait_for_growth(
        end, refusal_ ? std::min(options_.interval, interval_while_refusing) : options_.interval);
    end = store_.confirmed_end();
  }
}

Task<void> Retention::guard() {
  const Semaphore::Permit alone = co_await guarding_.acquire();
  std::optional<Error> refusal;
  for (const std::string& path :
       {store_.layout().log_directory(), store_.layout().queues_directory()}) {
    const auto space = co_await store_.disk().space(path);
    if (!space && !is_missing(space.error())) co_return warnings_.warn("{}", space.error().message);
    if (space && !refusal) refusal = refusal_for(options_, *space, path);
  }

  const bool was_refusing = std::exchange(refusal_, refusal).has_value();
  if (refusal || was_refusing) co_await store_.refuse_sends(refusal);
  if (refusal && !was_refusing) {
    log::warn(
        "{}: {}",
        store_.is_leading() ? "refusing sends" : "this replica copies on, but would refuse sends",
        refusal->message);
  }
  if (!refusal && was_refusing) log::info("the disk is within store.refuse_percent again");
}

Task<void> Retention::keep_cleaning() {
  while (!stopping_.requested()) {
    const LogOffset end = store_.confirmed_end();
    const bool at_any_hour = std::exchange(are_hours_waived_, false);
    const auto cut = co_await plan(at_any_hour);
    const bool has_work = cut && cut->has_value() && !stopping_.requested();
    are_hours_waived_ |= at_any_hour && has_work;
    const auto done = has_work ? co_await carry_out(**cut) : cut.map([](const auto&) {});
    if (stopping_.requested()) break;
    if (!done) warnings_.warn("cannot remove old messages: {}", done.error().message);
    if (done && has_work) {
      co_await guard();
      const Cut& made = **cut;
      if (made.excess && made.excess->is_of_disk) co_await wait_for_freed_space(made.before);
      co_await stopping_.sleep_for(pause_);
    } else {
      co_await wait_for_growth(end, options_.interval);
    }
  }
}

Task<Result<Usage>> Retention::measure() {
  const store::Layout& layout = store_.layout();
  const auto space = co_await store_.disk().space(layout.log_directory());
  if (!space) co_return pass_on(space);
  const LogOffset end = layout.segment_end(store_.confirmed_end() + layout.segment_size() / 2);
  co_return Usage{*space, end - store_.log_start(), layout.segment_size()};
}

Task<Result<std::optional<Retention::Cut>>> Retention::plan(bool at_any_hour) {
  const store::Layout& layout = store_.layout();
  const std::int64_t segment = layout.segment_size();
  const LogOffset start = store_.log_start();
  const LogOffset last = layout.segment_start(store_.confirmed_end() - 1);
  if (last <= start) co_return std::nullopt;

  const auto usage = co_await measure();
  if (!usage) co_return pass_on(usage);
  // A replica moves nothing, and a segment that it must keep should not hold back those before.
  const std::int64_t segments = store_.is_leading() ? segments_per_cut(*usage) : 1;
  LogOffset limit = std::min(last, start + segments * segment);
  // A replica whose place expires has to start afresh. Only a disk that is filling is worth that.
  store::RetentionOptions for_disk = options_;
  for_disk.max_size = 0;
  if (!excess_of(for_disk, *usage)) {
    limit = std::min(limit, layout.segment_start(co_await store_.lowest_copied()));
    if (limit <= start) co_return std::nullopt;
  }
  std::optional<Excess> excess = excess_of(options_, *usage);
  if (excess || at_any_hour || may_expire(options_, *usage, co_await run_blocking(local_hour))) {
    const LogOffset unexpired = co_await first_unexpired(limit);
    if (unexpired > start) co_return Cut{.start = unexpired};
  }
  if (!excess) co_return std::nullopt;
  co_return Cut{std::min(limit, layout.segment_end(start + excess->bytes - 1)), std::move(excess),
                *usage};
}

/// No message in a segment is younger than the first in the next. Unlike a file's time, that
/// survives a copy of the store.
Task<LogOffset> Retention::first_unexpired(LogOffset limit) {
  const std::int64_t segment = store_.layout().segment_size();
  LogOffset first = store_.log_start();
  for (LogOffset next = first + segment; next <= limit; next += segment) {
    const auto time_ms = co_await store_.reader(this_core()).store_time_of({next});
    // Damage, or a repair that knew no time.
    if (time_ms.value_or(0) <= 0) continue;
    if (wall_time_ms() - *time_ms < options_.age / 1ms) break;
    first = next;
  }
  co_return first;
}

Task<Result<void>> Retention::carry_out(const Cut& cut) {
  const std::int64_t segments = (cut.start - store_.log_start()) / store_.layout().segment_size();
  if (auto asked = co_await ask_to_let_go(cut.start); !asked) co_return asked;

  Losses losses(store_);
  if (cut.excess) {
    co_await losses.note_positions(catalog_.view(), co_await dependants_.consumer_offsets());
    log::warn("removing the oldest {} of the log's segments early: {}", segments,
              cut.excess->cause);
  } else {
    log::info("removing the oldest {} of the log's segments: they have expired", segments);
  }
  auto done = co_await store_.expire_below(cut.start);
  dependants_.note_expiry();
  if (cut.excess) co_await losses.report();
  co_return done;
}

Task<Result<void>> Retention::ask_to_let_go(LogOffset start) {
  const LogOffset end = store_.confirmed_end();
  auto done = co_await dependants_.let_go_below(start);
  if (!done && is_out_of_space(done.error())) {
    co_await store_.spend_reserve(done.error());
    done = co_await dependants_.let_go_below(start);
  }

  const bool gains_little =
      store_.is_leading() && 2 * (store_.confirmed_end() - end) > start - store_.log_start();
  pause_ = gains_little ? std::clamp(2 * pause_, shortest_pause, longest_pause) : Duration();
  if (pause_ == longest_pause) {
    warnings_.warn("retention frees little space: the log is mostly messages that are not yet due");
  }
  co_return done;
}

/// Some file systems count freed space late, and a snapshot or a hard link keeps it. Cutting again
/// at once would take the whole log within moments.
Task<void> Retention::wait_for_freed_space(const Usage& before) {
  const LogOffset end = store_.confirmed_end();
  const auto after = co_await measure();
  if (!after || has_freed_space(before, *after)) co_return;
  warnings_.warn("removing segments has not freed their space: does a snapshot or a link hold it?");
  co_await wait_for_growth(end, std::min(options_.interval, longest_wait_for_space));
}

}  // namespace ramjet::broker
