#include "broker/schedule/releaser.h"

#include "broker/append/draft.h"
#include "broker/append/outcome.h"
#include "protocol/properties.h"
#include "store/holding.h"

namespace ramjet::broker {
namespace {

namespace property = protocol::property;

std::string recall_key(const protocol::Properties& properties, std::string_view key_property) {
  return fmt::format("{} {}", properties.find(property::real_topic), properties.find(key_property));
}

}  // namespace

Task<Result<void>> Releaser::release(std::vector<Alarm>& alarms) {
  if (alarms.empty()) co_return {};
  std::vector<store::QueueEntry> entries;
  entries.reserve(alarms.size());
  for (const Alarm& alarm : alarms) entries.push_back({alarm.log_offset, alarm.size});
  const auto bytes = co_await store_.reader(this_core()).read(entries);
  if (!bytes) co_return pass_on(bytes);

  const std::int64_t now_ms = wall_time_ms();
  std::string_view rest = bytes->view();
  std::vector<Alarm> copied;
  batch_.clear();
  for (const Alarm& alarm : alarms) {
    if (prepare(alarm, rest.substr(0, alarm.size), now_ms)) copied.push_back(alarm);
    rest.remove_prefix(alarm.size);
  }
  recalled_.erase(recalled_.begin(),
                  recalled_.lower_bound({store::due_ms_of(alarms.back().key), ""}));
  if (!copied.empty()) co_await store_.append(batch_);

  Result<void> outcome;
  alarms.clear();
  for (std::size_t i = 0; i < copied.size(); ++i) {
    const store::AppendBatch::Run& run = batch_.runs()[i];
    if (run.outcome != store::AppendBatch::Outcome::failed) continue;
    alarms.push_back(copied[i]);
    if (outcome) outcome = refusal_of(batch_, run);
  }
  co_return outcome;
}

bool Releaser::prepare(const Alarm& alarm, std::string_view bytes, std::int64_t now_ms) {
  const auto held = protocol::parse_record(bytes);
  if (!held || held->log_offset != alarm.log_offset || !held->crc_matches()) {
    log::error("the held message at log offset {} is damaged, and cannot be delivered",
               alarm.log_offset);
    return false;
  }
  const protocol::Properties properties(held->properties);
  const std::int64_t due_ms = store::due_ms_of(alarm.key);
  if (alarm.key == store::timer_key(due_ms, true)) {
    recalled_.emplace(due_ms, recall_key(properties, property::recalled_key));
    return false;
  }
  if (!recalled_.empty() &&
      recalled_.contains({due_ms, recall_key(properties, property::unique_key)})) {
    return false;
  }

  Draft copy = Draft::copy_of(*held, store_host_);
  if (!copy.return_to_its_topic(catalog_, *held)) {
    warnings_.warn("dropped a message that came due for topic {}, which has been deleted",
                   properties.find(property::real_topic));
    // The log must say so, or a crash would hand the message to a later topic of that name.
    // A recall that matches no timer serves.
    copy.record.body = "0";
    copy.set(property::recalled_key, "-");
    copy.set(property::timer_due_ms, 0);
    copy.move_to(store::timer_topic, {catalog_.find_topic(store::timer_topic)->id, 0});
  }
  copy.record.prepared_transaction_offset = alarm.log_offset;
  if (held->topic == store::timer_topic) {
    copy.set(property::timer_enqueue_ms, held->store_time_ms);
    copy.set(property::timer_dequeue_ms, now_ms);
  }
  batch_.begin_run(copy.queue());
  copy.add_to(batch_);
  return true;
}

void Releaser::describe(Buffer& out) const {
  out.append_big_endian<std::int64_t>(std::ssize(recalled_));
  for (const auto& [due_ms, key] : recalled_) {
    out.append_big_endian(due_ms);
    out.append_big_endian(static_cast<std::int32_t>(key.size()));
    out.append(key);
  }
}

void Releaser::restore(protocol::ByteReader& description) {
  for (auto count = description.number<std::int64_t>(); count > 0 && !description.overran();
       --count) {
    const auto due_ms = description.number<std::int64_t>();
    recalled_.emplace(due_ms, description.sized_bytes<std::int32_t>());
  }
}

}  // namespace ramjet::broker
