#include "broker/schedule/release_marks.h"

#include <algorithm>

#include "broker/append/progress.h"
#include "protocol/byte_reader.h"
#include "runtime/log.h"
#include "runtime/state_file.h"
#include "store/checksum.h"

namespace ramjet::broker {
namespace {

constexpr std::int32_t format_version = 1;

}  // namespace

Task<Result<void>> ReleaseMarks::load() {
  const auto file = co_await read_state_file(store_.disk(), path_);
  if (!file) co_return pass_on(file);
  if (!file->has_value()) co_return {};
  protocol::ByteReader reader(store::without_checksum(**file).value_or(""));
  if (reader.number<std::int32_t>() != format_version) {
    log::warn("{} is damaged: delayed messages that RocketMQ has released may come again", path_);
    co_return {};
  }
  saved_.time_ms = reader.number<std::int64_t>();
  for (store::LogOffset& place : saved_.places) place = reader.number<store::LogOffset>();

  // Past the confirmed end, other messages may yet take those places.
  marks_ = saved_;
  for (store::LogOffset& place : marks_.places) place = std::min(place, store_.confirmed_end());
  co_return co_await save();
}

Task<Result<void>> ReleaseMarks::raise(const Report& report, std::span<const QueueCursor> sources,
                                       std::optional<std::int64_t> next_due_ms) {
  for (const auto& [level, offset] : report.levels) {
    if (level < 1 || level > store::max_delay_levels) continue;
    const auto place = co_await place_of(sources[level].queue, offset);
    if (!place) co_return pass_on(place);
    marks_.places[level] = std::max(marks_.places[level], *place);
  }

  // The timers' place and time hold only together. The time alone is always new, but seldom news.
  const auto place = co_await place_of(sources.front().queue, report.timers.queue_offset);
  if (!place) co_return pass_on(place);
  const std::int64_t time_ms = report.timers.read_time_ms;
  const bool is_news = *place > marks_.places.front() || next_due_ms.value_or(time_ms) < time_ms;
  if (is_news && *place >= marks_.places.front() && time_ms >= marks_.time_ms) {
    marks_.places.front() = *place;
    marks_.time_ms = time_ms;
  }
  co_return {};
}

/// Just past the message before that offset, or 0 if there is none.
Task<Result<store::LogOffset>> ReleaseMarks::place_of(store::QueueId queue,
                                                      store::QueueOffset offset) {
  if (offset <= 0) co_return 0;
  const auto last = co_await store_.entries_of(queue, offset - 1, 1);
  if (!last) co_return pass_on(last);
  co_return last->empty() || last->front().is_void() ? 0 : last->front().log_offset + 1;
}

Task<Result<void>> ReleaseMarks::save() {
  const Semaphore::Permit alone = co_await saving_.acquire();
  if (is_saved()) co_return {};
  const Marks marks = marks_;
  Buffer fields;
  fields.append_big_endian(format_version);
  fields.append_big_endian(marks.time_ms);
  for (const store::LogOffset place : marks.places) fields.append_big_endian(place);
  auto done = co_await save_after_log(store_, path_, store::with_checksum(std::move(fields)));
  if (done) saved_ = marks;
  co_return done;
}

}  // namespace ramjet::broker
