#include "broker/schedule/rocketmq_schedule.h"

#include <algorithm>

#include "protocol/bodies/catalog.h"
#include "protocol/bodies/json_reader.h"
#include "protocol/bodies/json_writer.h"
#include "protocol/byte_reader.h"
#include "protocol/record.h"
#include "runtime/backed_file.h"
#include "runtime/state_file.h"

namespace ramjet::broker {
namespace {

constexpr std::size_t timer_check_bytes = 4096;
constexpr std::int32_t unit_bytes = 52;
constexpr std::uint64_t units_per_read = 16'384;

std::string delay_offsets_file(const store::Store& store) {
  return store.layout().config_directory() + "/delayOffset.json";
}

std::string timer_check_file(const store::Store& store) {
  return store.layout().config_directory() + "/timercheck";
}

/// Adds the units of one of the timer log's files, up to the blank or the zeros that end them.
Task<Result<void>> read_units(File& file, TimerCheck check,
                              std::vector<store::LogOffset>& waiting) {
  const auto size = co_await file.size();
  if (!size) co_return pass_on(size);
  std::string bytes;
  for (std::uint64_t position = 0; position + unit_bytes <= *size; position += bytes.size()) {
    bytes.resize(std::min(units_per_read, (*size - position) / unit_bytes) * unit_bytes);
    if (auto read = co_await file.read(position, bytes); !read) co_return read;
    for (protocol::ByteReader units(bytes); !units.rest().empty();) {
      protocol::ByteReader unit(units.bytes(unit_bytes));
      if (unit.number<std::int32_t>() != unit_bytes) co_return {};
      unit.bytes(sizeof(std::int64_t));  // The slot's unit before this one.
      if (unit.number<std::uint32_t>() == protocol::blank_magic) co_return {};
      const auto written_ms = unit.number<std::uint64_t>();
      const std::uint64_t slot_ms = written_ms + unit.number<std::int32_t>();
      if (std::cmp_greater_equal(slot_ms, check.read_time_ms))
        waiting.push_back(unit.number<store::LogOffset>());
    }
  }
  co_return {};
}

}  // namespace

Result<DelayOffsets> parse_delay_offsets(std::string_view text) {
  DelayOffsets offsets;
  const auto read = [&](const protocol::JsonValue& root) { root["offsetTable"].read(offsets); };
  return protocol::read_json("delay offsets", text, protocol::max_json_values, read).map([&] {
    return offsets;
  });
}

Task<Result<DelayOffsets>> read_delay_offsets(store::Store& store) {
  DelayOffsets offsets;
  const auto parse = [&offsets](std::string_view text) {
    return parse_delay_offsets(text).map([&](DelayOffsets parsed) { offsets = std::move(parsed); });
  };
  const auto read = co_await BackedFile(store.disk(), delay_offsets_file(store)).load(parse);
  if (!read) co_return pass_on(read);
  co_return std::move(offsets);
}

Task<Result<void>> write_delay_offsets(store::Store& store, DelayOffsets offsets) {
  protocol::JsonWriter json;
  json.object([&] {
    json.key("dataVersion").raw(to_json(protocol::DataVersion{.timestamp_ms = wall_time_ms()}));
    json.member("offsetTable", offsets);
  });
  co_return co_await replace_state_file(store.disk(), delay_offsets_file(store), json.text());
}

Task<Result<TimerCheck>> read_timer_check(store::Store& store) {
  const auto file = co_await read_state_file(store.disk(), timer_check_file(store));
  if (!file) co_return pass_on(file);
  const std::string bytes = file->value_or("");
  protocol::ByteReader reader(bytes);
  const auto read_time_ms = reader.number<std::int64_t>();
  reader.bytes(sizeof(std::int64_t));  // How far the timer log is flushed.
  const auto own_offset = reader.number<store::QueueOffset>();
  const auto masters_offset = reader.number<store::QueueOffset>();
  co_return TimerCheck{read_time_ms, std::min(own_offset, masters_offset)};
}

Task<Result<void>> write_timer_check(store::Store& store, TimerCheck check) {
  Buffer fields;
  for (const std::int64_t field :
       {check.read_time_ms, std::int64_t{0}, check.queue_offset, check.queue_offset}) {
    fields.append_big_endian(field);
  }
  std::string bytes(fields.view());
  bytes.resize(timer_check_bytes);
  co_return co_await replace_state_file(store.disk(), timer_check_file(store), std::move(bytes));
}

Task<Result<std::vector<store::LogOffset>>> read_wheel(store::Store& store, TimerCheck check) {
  const std::string directory = store.layout().root() + "/timerlog/";
  const auto names = co_await store.disk().list(directory);
  if (!names && !is_missing(names.error())) co_return pass_on(names);
  std::vector<store::LogOffset> waiting;
  for (const std::string& name : names.value_or(std::vector<std::string>())) {
    if (!store::position_in(name)) continue;
    const auto file = co_await store.disk().open(directory + name, OpenMode::read);
    if (!file) co_return pass_on(file);
    if (auto read = co_await read_units(**file, check, waiting); !read) co_return pass_on(read);
  }
  std::ranges::sort(waiting);
  co_return std::move(waiting);
}

Task<Result<void>> remove_wheel(store::Store& store) {
  const std::string& root = store.layout().root();
  const auto names = co_await store.disk().list(root);
  if (!names) co_return pass_on(names);
  // RocketMQ counts the timers again as it takes them in.
  std::vector<std::string> stale{"timerlog", "config/timermetrics", "config/timermetrics.bak"};
  std::ranges::copy_if(*names, std::back_inserter(stale),
                       [](const std::string& name) { return name.starts_with("timerwheel"); });
  for (const std::string& name : stale) {
    if (auto removed = co_await store.disk().remove(root + "/" + name); !removed) co_return removed;
  }
  co_return co_await store.disk().sync_directory(root);
}

}  // namespace ramjet::broker
