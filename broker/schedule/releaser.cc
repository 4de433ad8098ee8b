#include "broker/schedule/releaser.h"

#include "broker/append/held_records.h"
#include "broker/append/outcome.h"
#include "protocol/properties.h"
#include "protocol/text.h"
#include "store/holding.h"

namespace ramjet::broker {
namespace {

namespace property = protocol::property;

/// What a recall and its timer have in common, besides the due time.
std::string recall_name(std::string_view topic, std::string_view unique_key) {
  return fmt::format("{} {}", topic, unique_key);
}

}  // namespace

Task<Result<void>> Releaser::settle(std::vector<Alarm>& alarms, Purpose purpose) {
  if (alarms.empty()) co_return {};
  HeldRecords step;
  for (const Alarm& alarm : alarms) step.add(alarm.log_offset, alarm.size);
  if (auto read = co_await step.read(store_); !read) co_return read;
  const bool heeds_recalls = purpose != Purpose::carry;
  if (heeds_recalls) {
    recalled_.erase(recalled_.begin(),
                    recalled_.lower_bound({slot_of(store::due_ms_of(alarms.front().key)), ""}));
  }

  const std::int64_t now_ms = wall_time_ms();
  std::vector<Alarm> copied;
  batch_.clear();
  batch_.is_essential = purpose != Purpose::release;
  auto record = step.records().begin();
  for (const Alarm& alarm : std::exchange(alarms, {})) {
    const Result<protocol::RecordView>& held = *record++;
    const auto settle_with = [&](Draft draft) {
      // A hand-back need not know the broker's address, which is part of a message's id.
      if (purpose == Purpose::hand_back) draft.record.store_host = host_of(held->store_host);
      draft.record.prepared_transaction_offset = settling(alarm.log_offset);
      batch_.begin_run(draft.queue());
      draft.add_to(batch_);
      copied.push_back(alarm);
    };
    const std::int64_t due_ms = store::due_ms_of(alarm.key);
    if (!held) {
      log::error("{}, and cannot be delivered", held.error().message);
    } else if (heeds_recalls && alarm.is_recall()) {
      note_recall(*held, due_ms);
    } else if (heeds_recalls && is_recalled(*held, due_ms)) {
      settle_with(dropped());
    } else if (const std::int64_t true_ms = true_due_ms(*held, due_ms);
               heeds_recalls && true_ms <= now_ms) {
      settle_with(released(*held, now_ms));
    } else if (purpose == Purpose::release) {
      alarms.push_back({store::timer_key(true_ms), alarm.log_offset, alarm.size});
    } else {
      settle_with(carried(*held, due_ms));
    }
  }
  if (!copied.empty()) co_await store_.append(batch_);

  Result<void> outcome;
  for (std::size_t i = 0; i < copied.size(); ++i) {
    const store::AppendBatch::Run& run = batch_.runs()[i];
    progress_.note_outcome(run);
    if (run.outcome != store::AppendBatch::Outcome::failed) continue;
    alarms.push_back(copied[i]);
    if (outcome) outcome = refusal_of(batch_, run);
  }
  co_return outcome;
}

/// A timer that RocketMQ stored is due when its slot ends.
std::int64_t Releaser::true_due_ms(const protocol::RecordView& held, std::int64_t due_ms) const {
  const protocol::Properties properties(held.properties);
  if (held.topic != store::timer_topic || !properties.find(exact_timer_property).empty())
    return due_ms;
  const auto slot_ms =
      protocol::parse_integer<std::int64_t>(properties.find(property::timer_due_ms));
  return slot_ms == due_ms ? due_ms + slot_ms_ : due_ms;
}

void Releaser::note_recall(const protocol::RecordView& recall, std::int64_t due_ms) {
  const protocol::Properties properties(recall.properties);
  const std::string_view topic = properties.find(property::real_topic);
  const std::string_view key = properties.find(property::recalled_key);
  recalled_.emplace(due_ms, recall_name(topic, key));
  // Some releases of RocketMQ write "TOPIC+UNIQ_KEY".
  if (key.starts_with(fmt::format("{}+", topic)))
    recalled_.emplace(due_ms, recall_name(topic, key.substr(topic.size() + 1)));
}

bool Releaser::is_recalled(const protocol::RecordView& held, std::int64_t due_ms) const {
  if (recalled_.empty()) return false;
  const protocol::Properties properties(held.properties);
  const std::string key =
      recall_name(properties.find(property::real_topic), properties.find(property::unique_key));
  return recalled_.contains({due_ms, key}) || recalled_.contains({slot_of(due_ms), key});
}

Draft Releaser::released(const protocol::RecordView& held, std::int64_t now_ms) {
  Draft copy = Draft::copy_of(held, store_host_);
  if (!copy.return_to_its_topic(catalog_, held)) {
    warnings_.warn("dropped a message that came due for topic {}, which has been deleted",
                   copy.find(property::real_topic));
    return dropped();
  }
  if (held.topic == store::timer_topic) {
    copy.remove({exact_timer_property});
    copy.annotate(property::timer_enqueue_ms, held.store_time_ms);
    copy.annotate(property::timer_dequeue_ms, now_ms);
  }
  return copy;
}

Draft Releaser::carried(const protocol::RecordView& held, std::int64_t due_ms) const {
  Draft copy = Draft::copy_of(held, store_host_);
  if (held.topic == store::level_topic) {
    // On its release from a timer, RocketMQ would delay it again.
    copy.remove({property::delay_level});
    copy.set_due_time(due_ms);
  }
  copy.move_to(store::timer_topic, {catalog_.find_topic(store::timer_topic)->id, 0});
  return copy;
}

/// The log must say so, or a crash could bring the message back once the cause is forgotten.
/// A recall that matches no timer serves. It is due now, since a RocketMQ slave puts it into its
/// wheel, where a time long past would take the slot of one to come.
Draft Releaser::dropped() const {
  Draft note({.topic = store::timer_topic,
              .born_time_ms = wall_time_ms(),
              .born_host = store_host_,
              .store_host = store_host_,
              .body = "0"},
             {}, "");
  note.set(property::recalled_key, "-");
  note.set(property::timer_due_ms, note.record.born_time_ms);
  note.hold_in(catalog_, store::timer_topic);
  return note;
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
  recalled_.clear();
  for (auto count = description.number<std::int64_t>(); count > 0 && !description.overran();
       --count) {
    const auto due_ms = description.number<std::int64_t>();
    recalled_.emplace(due_ms, description.sized_bytes<std::int32_t>());
  }
}

}  // namespace ramjet::broker
