#include "broker/schedule/timer_index.h"

#include <algorithm>
#include <functional>
#include <set>

#include "runtime/blocking.h"
#include "runtime/log.h"
#include "runtime/state_file.h"
#include "store/checksum.h"
#include "store/layout.h"

namespace ramjet::broker {
namespace {

/// Sorting and writing this many holds up releases for some milliseconds.
constexpr std::size_t full_heap_alarms = 100'000;

// A run's file is a series of blocks, each with a checksum. The last may be short.
constexpr std::int64_t alarms_per_block = 512;
constexpr std::int64_t alarm_bytes = 21;
constexpr std::int64_t checksum_bytes = 4;
constexpr std::int64_t block_bytes = alarms_per_block * alarm_bytes + checksum_bytes;

void write_alarm(Buffer& out, const Alarm& alarm) {
  out.append_big_endian(alarm.key);
  out.append_big_endian(alarm.log_offset);
  out.append_big_endian(alarm.size);
  out.append_big_endian(alarm.level);
}

Alarm read_alarm(protocol::ByteReader& reader) {
  return {reader.number<std::int64_t>(), reader.number<store::LogOffset>(),
          reader.number<std::int32_t>(), reader.number<std::uint8_t>()};
}

Buffer encode_run(std::span<const Alarm> sorted) {
  Buffer out;
  while (!sorted.empty()) {
    const auto alarms = sorted.first(std::min<std::size_t>(sorted.size(), alarms_per_block));
    Buffer block;
    for (const Alarm& alarm : alarms) write_alarm(block, alarm);
    out.append(store::with_checksum(std::move(block)));
    sorted = sorted.subspan(alarms.size());
  }
  return out;
}

template <typename Item>
void push(std::vector<Item>& heap, Item item) {
  heap.push_back(std::move(item));
  std::push_heap(heap.begin(), heap.end(), std::greater<>());
}

template <typename Item>
Item pop(std::vector<Item>& heap) {
  std::pop_heap(heap.begin(), heap.end(), std::greater<>());
  Item lowest = std::move(heap.back());
  heap.pop_back();
  return lowest;
}

}  // namespace

Task<Result<void>> TimerIndex::restore(protocol::ByteReader& description) {
  heap_.clear();
  runs_.clear();
  next_run_number_ = description.number<std::int64_t>();
  std::set<std::string> wanted;
  for (auto count = description.number<std::int64_t>(); count > 0 && !description.overran();
       --count) {
    Run run{.number = description.number<std::int64_t>(),
            .size = description.number<std::int64_t>(),
            .taken = description.number<std::int64_t>(),
            .min_log_offset = description.number<store::LogOffset>(),
            .max_log_offset = description.number<store::LogOffset>()};
    wanted.insert(store::file_name_at(run.number));
    push(runs_, std::move(run));
  }
  for (auto count = description.number<std::int64_t>(); count > 0 && !description.overran();
       --count) {
    add(read_alarm(description));
  }

  const auto names = co_await disk_.list(directory_);
  if (!names && !is_missing(names.error())) co_return pass_on(names);
  for (const std::string& name : names.value_or(std::vector<std::string>())) {
    if (wanted.erase(name) > 0) continue;
    if (auto removed = co_await disk_.remove(directory_ + "/" + name); !removed) co_return removed;
  }
  if (wanted.empty()) co_return {};
  co_return fail(std::errc::no_such_file_or_directory, "{}/{} is missing", directory_,
                 *wanted.begin());
}

void TimerIndex::clear() {
  drop_below(INT64_MAX);
  file_changes_.created.clear();
}

void TimerIndex::add(Alarm alarm) { push(heap_, alarm); }

Task<void> TimerIndex::spill_if_full() {
  if (heap_.size() < full_heap_alarms || now() < next_spill_) co_return;
  // Sorted, it is still a heap, should the write fail.
  const Buffer bytes = co_await run_blocking([this] {
    std::sort(heap_.begin(), heap_.end());
    return encode_run(heap_);
  });
  const std::int64_t number = next_run_number_;
  if (const auto written = co_await write_run(number, bytes); !written) {
    next_spill_ = now() + 1s;
    co_return log::warn("timers stay in memory: {}", written.error().message);
  }

  ++next_run_number_;
  file_changes_.created.push_back(number);
  const auto [first, last] = std::ranges::minmax(heap_, {}, &Alarm::log_offset);
  push(runs_, Run{.number = number,
                  .size = std::ssize(heap_),
                  .min_log_offset = first.log_offset,
                  .max_log_offset = last.log_offset,
                  .last_taken = heap_.front()});
  heap_.clear();
}

std::optional<std::int64_t> TimerIndex::lowest_key() const {
  if (runs_.empty()) return heap_.empty() ? std::nullopt : std::optional(heap_.front().key);
  return std::min(runs_.front().head().key, heap_.empty() ? INT64_MAX : heap_.front().key);
}

Task<Result<std::vector<Alarm>>> TimerIndex::take(std::int64_t max_key, std::size_t max_count,
                                                  std::size_t max_bytes) {
  std::vector<Alarm> taken;
  std::size_t bytes = 0;
  while (taken.size() < max_count && bytes < max_bytes && lowest_key() && lowest_key() <= max_key) {
    const bool is_in_heap =
        runs_.empty() || (!heap_.empty() && heap_.front() < runs_.front().head());
    if (!is_in_heap && runs_.front().block.empty()) {
      Run run = pop(runs_);
      auto loaded = co_await read_block(run, run.taken);
      if (loaded) run.block = std::move(*loaded);
      push(runs_, std::move(run));
      if (!loaded && taken.empty()) co_return pass_on(loaded);
      if (!loaded) break;
    } else {
      taken.push_back(is_in_heap ? pop(heap_) : take_from_runs());
      bytes += taken.back().size;
    }
  }
  co_return std::move(taken);
}

Alarm TimerIndex::take_from_runs() {
  Run run = pop(runs_);
  const Alarm alarm = run.last_taken = run.block.back();
  run.block.pop_back();
  if (++run.taken < run.size) {
    push(runs_, std::move(run));
  } else {
    file_changes_.finished.push_back(run.number);
  }
  return alarm;
}

Task<Result<TimerIndex::Survey>> TimerIndex::survey(store::LogOffset start, store::LogOffset end) {
  Survey found{.end = end};
  const auto consider = [&](const Alarm& alarm) {
    if (alarm.log_offset < start || alarm.log_offset >= found.end) return;
    found.alarms.emplace(alarm.log_offset, alarm);
    if (found.alarms.size() > full_heap_alarms)
      found.end = found.alarms.extract(std::prev(found.alarms.end())).key();
  };
  std::vector<const Run*> oldest_first;
  oldest_first.reserve(runs_.size());
  for (const Run& run : runs_) oldest_first.push_back(&run);
  std::ranges::sort(oldest_first, {}, &Run::min_log_offset);

  for (const Run* run : oldest_first) {
    if (run->max_log_offset < start || run->min_log_offset >= found.end) continue;
    for (std::int64_t index = run->taken; index < run->size;) {
      const auto block = co_await read_block(*run, index);
      if (!block) co_return pass_on(block);
      std::ranges::for_each(*block, consider);
      index += std::ssize(*block);
    }
  }
  std::ranges::for_each(heap_, consider);
  co_return std::move(found);
}

void TimerIndex::drop_below(store::LogOffset place) {
  if (std::erase_if(heap_, [place](const Alarm& alarm) { return alarm.log_offset < place; }) > 0)
    std::make_heap(heap_.begin(), heap_.end(), std::greater<>());
  for (Run& run : std::exchange(runs_, {})) {
    if (run.max_log_offset < place) {
      file_changes_.finished.push_back(run.number);
    } else {
      push(runs_, std::move(run));
    }
  }
}

TimerIndex::FileChanges TimerIndex::describe(Buffer& out) const {
  out.append_big_endian(next_run_number_);
  out.append_big_endian<std::int64_t>(std::ssize(runs_));
  for (const Run& run : runs_) {
    for (const std::int64_t number :
         {run.number, run.size, run.taken, run.min_log_offset, run.max_log_offset})
      out.append_big_endian(number);
  }
  out.append_big_endian<std::int64_t>(std::ssize(heap_));
  for (const Alarm& alarm : heap_) write_alarm(out, alarm);
  return file_changes_;
}

Task<Result<void>> TimerIndex::sync_created(const FileChanges& changes) {
  if (changes.created.empty()) co_return {};
  for (const std::int64_t number : changes.created) {
    const auto file = co_await disk_.open(path_of(number), OpenMode::read);
    if (!file) co_return pass_on(file);
    if (auto synced = co_await (*file)->sync(); !synced) co_return synced;
  }
  if (auto synced = co_await disk_.sync_directory(directory_); !synced) co_return synced;
  std::erase_if(file_changes_.created,
                [&](std::int64_t number) { return number <= changes.created.back(); });
  co_return {};
}

Task<Result<void>> TimerIndex::remove_finished(const FileChanges& changes) {
  for (const std::int64_t number : changes.finished) {
    if (auto removed = co_await disk_.remove(path_of(number)); !removed) co_return removed;
    std::erase(file_changes_.finished, number);
  }
  co_return {};
}

std::string TimerIndex::path_of(std::int64_t run) const {
  return directory_ + "/" + store::file_name_at(run);
}

Task<Result<void>> TimerIndex::write_run(std::int64_t number, const Buffer& bytes) {
  if (auto made = co_await make_durable_directories(disk_, directory_); !made) co_return made;
  const auto file = co_await disk_.open(path_of(number), OpenMode::write);
  if (!file) co_return pass_on(file);
  co_return co_await (*file)->write(0, bytes.view());
}

Task<Result<std::vector<Alarm>>> TimerIndex::read_block(const Run& run, std::int64_t index) {
  const std::int64_t first = index - index % alarms_per_block;
  const std::int64_t count = std::min(alarms_per_block, run.size - first);
  const auto file = co_await disk_.open(path_of(run.number), OpenMode::read);
  if (!file) co_return pass_on(file);
  std::string bytes(count * alarm_bytes + checksum_bytes, '\0');
  const std::int64_t position = first / alarms_per_block * block_bytes;
  if (auto read = co_await (*file)->read(position, bytes); !read) co_return pass_on(read);
  const auto contents = store::without_checksum(bytes);
  if (!contents)
    co_return fail(std::errc::bad_message, "{} is damaged at byte {}", path_of(run.number),
                   position);

  std::vector<Alarm> block;
  protocol::ByteReader reader(contents->substr((index - first) * alarm_bytes));
  while (!reader.rest().empty()) block.push_back(read_alarm(reader));
  std::ranges::reverse(block);
  co_return std::move(block);
}

std::int64_t TimerIndex::size() const {
  std::int64_t count = std::ssize(heap_);
  for (const Run& run : runs_) count += run.size - run.taken;
  return count;
}

}  // namespace ramjet::broker
