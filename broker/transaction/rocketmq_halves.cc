// RocketMQ knows which halves are open by a consumer offset, below which none is, and by op
// records, which list the queue offsets of those that are closed.

#include <absl/strings/str_split.h>

#include <algorithm>
#include <map>

#include "broker/append/outcome.h"
#include "broker/catalog/config_file.h"
#include "broker/transaction/open_halves.h"
#include "protocol/bodies/catalog.h"
#include "protocol/properties.h"
#include "protocol/text.h"

namespace ramjet::broker {
namespace {

namespace property = protocol::property;

constexpr std::string_view offsets_file = "consumerOffset.json";

Task<Result<protocol::ConsumerOffsetTable>> read_offsets(ConfigFile& file) {
  auto table = co_await file.load(protocol::parse_consumer_offset_table);
  if (!table) co_return pass_on(table);
  co_return std::move(*table).value_or(protocol::ConsumerOffsetTable());
}

/// One that is missing is added, as 0.
store::QueueOffset& checking_offset(protocol::ConsumerOffsetTable& table, std::string_view topic) {
  for (protocol::ConsumerOffsets& offsets : table.entries) {
    if (offsets.topic == topic && offsets.group == checking_group) return offsets.by_queue[0];
  }
  table.entries.push_back({std::string(topic), std::string(checking_group), {}});
  return table.entries.back().by_queue[0];
}

}  // namespace

/// Open is what RocketMQ had not closed when it last had the store, or has come since, and that
/// neither a decision nor an op record names.
Task<Result<void>> OpenHalves::start_afresh() {
  ConfigFile file(store_, offsets_file);
  auto offsets = co_await read_offsets(file);
  if (!offsets) co_return pass_on(offsets);
  store::LogOffset oldest = store_.confirmed_end();
  co_await followed_.seek(store_, checking_offset(*offsets, store::half_topic));
  const auto first = co_await store_.entries_of(followed_.queue, followed_.next, 1);
  if (!first) co_return pass_on(first);
  if (!first->empty()) oldest = first->front().is_void() ? 0 : first->front().log_offset;

  auto done = co_await progress_.decisions().seek_in_log(store_, oldest);
  if (done) done = co_await ops_.seek_in_log(store_, oldest);
  if (done) progress_.note_change();
  co_return done;
}

Draft OpenHalves::op_record(std::string_view queue_offsets) const {
  Draft op({.topic = store::op_topic,
            .born_time_ms = wall_time_ms(),
            .born_host = store_host_,
            .store_host = store_host_,
            .body = queue_offsets},
           queue_of(store::op_topic).topic, "");
  op.set(property::tags, "d");
  return op;
}

Task<Result<void>> OpenHalves::store_owed_ops() {
  if (owed_ops_.empty()) co_return {};
  store::AppendBatch batch;
  std::string body;
  std::size_t count = 0;
  for (const store::QueueOffset offset : owed_ops_) {
    body.append(std::to_string(offset)).push_back(',');
    if (++count % offsets_per_op_record != 0 && count < owed_ops_.size()) continue;
    batch.begin_run(queue_of(store::op_topic));
    op_record(body).add_to(batch);
    body.clear();
  }
  if (auto stored = co_await append_all(store_, batch); !stored) co_return stored;
  owed_ops_.clear();
  co_return {};
}

Task<Result<void>> OpenHalves::apply_ops(store::LogOffset below) {
  do {
    // After a failure it reads the same ones again.
    QueueCursor ops = ops_;
    const auto entries = co_await ops.read(store_, below);
    if (!entries) co_return pass_on(entries);
    for (std::span<const QueueCursor::Entry> rest = *entries; !rest.empty();) {
      HeldRecords step;
      step.fill_from(rest);
      if (auto read = co_await step.read(store_); !read) co_return read;
      for (const Result<protocol::RecordView>& op : step.records()) {
        // The halves of a damaged one stay open, and their producers are asked again.
        const std::string body(op ? op->body : "");
        for (const absl::string_view word : absl::StrSplit(body, ',')) {
          const auto half = protocol::parse_integer<store::QueueOffset>({word.data(), word.size()});
          if (half) apply_op(*half);
        }
      }
      progress_.note_change();
    }
    ops_ = ops;
  } while (ops_.may_have_more);
  co_return {};
}

/// The table is in the order of queue offsets too, so it can be bisected by its keys.
void OpenHalves::apply_op(store::QueueOffset half) {
  if (owed_ops_.erase(half) > 0 || table_.empty()) return;
  store::LogOffset low = table_.begin()->first;
  for (store::LogOffset high = table_.rbegin()->first; low < high;) {
    const store::LogOffset middle = low + (high - low) / 2;
    const auto next = table_.lower_bound(middle);
    if (next->second.queue_offset < half) {
      low = next->first + 1;
    } else {
      high = middle;
    }
  }
  const auto found = table_.lower_bound(low);
  if (found != table_.end() && found->second.queue_offset == half) table_.erase(found);
}

void OpenHalves::close_before(store::QueueOffset checked) {
  // The consumer offset stands in for those op records, now that it has been copied too.
  owed_ops_.erase(owed_ops_.begin(), owed_ops_.lower_bound(std::exchange(checked_, checked)));
  while (!table_.empty() && table_.begin()->second.queue_offset < checked) {
    close(table_.begin()->first);
    progress_.note_change();
  }
}

/// RocketMQ stores a half again at each check, and until its consumer offset has moved on both seem
/// open. This finds such twins only if both lie at or after `start`.
Task<Result<void>> OpenHalves::note_renewals(store::LogOffset start) {
  std::map<std::pair<std::int64_t, std::string>, store::LogOffset> by_birth_and_key;
  if (table_.empty()) may_have_twins_ = false;
  for (store::LogOffset next = start; next < INT64_MAX;) {
    const auto step = co_await read_some(next);
    if (!step) co_return pass_on(step);
    for (const Result<protocol::RecordView>& half : step->records()) {
      if (!half) continue;
      const protocol::Properties properties(half->properties);
      const std::string key(properties.find(property::unique_key));
      const auto checks =
          protocol::parse_integer<std::uint16_t>(properties.find(property::transaction_checks));
      std::int32_t& counted = table_.at(half->log_offset).checks;
      counted = std::max<std::int32_t>(counted, checks.value_or(0));
      if (key.empty()) continue;

      const auto [earlier, is_first] =
          by_birth_and_key.try_emplace({half->born_time_ms, key}, half->log_offset);
      const bool names_original = half->prepared_transaction_offset != 0;
      if (!checks && !names_original && properties.find(rocketmq_origin_property).empty()) continue;
      if (!is_first) close(std::exchange(earlier->second, half->log_offset));
      renewed_[key] = half->log_offset;
      may_have_twins_ |= start > 0 && !names_original;
      progress_.note_change();
    }
  }
  if (!table_.empty()) unread_ = table_.rbegin()->first + 1;
  co_return {};
}

/// The halves stay where they are, so that their producers' answers still find them.
Task<Result<void>> OpenHalves::hand_back() {
  auto done = co_await lead();
  if (done) done = co_await store_owed_ops();
  if (done) done = co_await store_.sync();
  QueueCursor ops{queue_of(store::op_topic)};
  if (done)
    done = co_await ops.seek_in_log(store_, table_.empty() ? INT64_MAX : table_.begin()->first);
  if (!done) co_return done;

  ConfigFile file(store_, offsets_file);
  auto offsets = co_await read_offsets(file);
  if (!offsets) co_return pass_on(offsets);
  checking_offset(*offsets, store::half_topic) =
      table_.empty() ? followed_.next : table_.begin()->second.queue_offset;
  checking_offset(*offsets, store::op_topic) = ops.next;
  offsets->version = {.counter = offsets->version.counter + 1, .timestamp_ms = wall_time_ms()};
  co_return co_await file.save(to_json(*offsets));
}

}  // namespace ramjet::broker
