#include "broker/pop/redelivery.h"

#include <algorithm>
#include <vector>

#include "broker/append/draft.h"
#include "broker/append/held_records.h"
#include "broker/append/outcome.h"
#include "protocol/names.h"
#include "protocol/properties.h"
#include "runtime/log.h"

namespace ramjet::broker::pop {

using store::QueueOffset;

struct Redelivery::Step {
  struct Copy {
    Expiry* expiry;
    QueueOffset offset;
    store::LogOffset log_offset;
    Topic retries;
  };

  HeldRecords records;
  std::vector<Copy> copies;
  Result<void> outcome;
  /// Messages that retention has taken.
  std::size_t gone = 0;

  void note(Result<void> done) {
    if (outcome) outcome = std::move(done);
  }
};

Task<Result<void>> Redelivery::send(std::span<Expiry> expiries) {
  Step step;
  for (Expiry& expiry : expiries) step.note(co_await add(step, expiry));
  step.note(co_await copy(step));
  if (step.gone > 0) {
    log::warn(
        "{} unacknowledged messages cannot come again: they have left the log, by retention or a "
        "repair",
        step.gone);
  }
  for (Expiry& expiry : expiries) std::ranges::sort(expiry.lease.offsets);
  co_return step.outcome;
}

/// Takes the offsets out of the lease. Whatever fails puts its own back.
Task<Result<void>> Redelivery::add(Step& step, Expiry& expiry) {
  const Topic* source = catalog_.view().find_topic(expiry.key.topic);
  if (source == nullptr || catalog_.view().find_group(expiry.key.group) == nullptr) {
    expiry.lease.offsets.clear();
  }
  if (expiry.lease.offsets.empty()) co_return {};
  const store::QueueId queue{source->id, expiry.key.queue.index};
  const Step::Copy* last = step.copies.empty() ? nullptr : &step.copies.back();
  const bool is_like_last = last != nullptr && last->expiry->key.group == expiry.key.group &&
                            last->expiry->key.topic == expiry.key.topic;
  Result<Topic> retries = is_like_last ? last->retries : Topic();
  if (!is_like_last) retries = co_await retry_topic_for(expiry.key);
  if (!retries) co_return pass_on(retries);

  const Offsets offsets = std::exchange(expiry.lease.offsets, {});
  Result<std::vector<store::QueueEntry>> near;
  QueueOffset first = 0;
  for (const QueueOffset offset : offsets) {
    if (!near || offset < first || offset >= first + std::ssize(*near)) {
      first = offset;
      near = co_await store_.entries_of(queue, first,
                                        std::clamp<QueueOffset>(offsets.back() - first + 1, 1, 64));
    }
    if (!near) {
      expiry.lease.offsets.push_back(offset);
      step.note(pass_on(near));
    } else if (near->empty() || (*near)[offset - first].is_void()) {
      ++step.gone;
    } else {
      const store::QueueEntry entry = (*near)[offset - first];
      step.records.add(entry.log_offset, entry.size);
      step.copies.push_back({&expiry, offset, entry.log_offset, *retries});
      if (step.records.is_full()) step.note(co_await copy(step));
    }
  }
  co_return {};
}

Task<Result<Topic>> Redelivery::retry_topic_for(const Key& key) {
  const std::string name = protocol::pop_retry_topic(key.group, key.topic);
  if (catalog_.view().find_topic(name) == nullptr) {
    const auto made =
        co_await catalog_.ensure_topic({.name = name, .read_queues = 1, .write_queues = 1});
    if (!made) co_return pass_on(made);
  }
  const Topic* topic = catalog_.view().find_topic(name);
  if (topic == nullptr) co_return no_such_topic(name);
  const Topic retries = *topic;

  // With an offset the retries count as lag, and those that wait have yet to listen for them.
  offsets_.begin({key.group, name, {retries.id, 0}}, 0);
  if (const Topic* source = catalog_.view().find_topic(key.topic)) {
    lobbies_.local().announce({source->id, key.group});
  }
  co_return retries;
}

Task<Result<void>> Redelivery::copy(Step& step) {
  const std::vector<Step::Copy> copies = std::exchange(step.copies, {});
  HeldRecords records = std::exchange(step.records, {});
  if (copies.empty()) co_return {};
  const Result<void> read = co_await records.read(store_);

  Result<void> outcome;
  store::AppendBatch batch;
  batch.may_be_dismissed = true;
  std::vector<const Step::Copy*> in_batch;
  for (std::size_t i = 0; i < copies.size(); ++i) {
    const auto& [expiry, offset, log_offset, retries] = copies[i];
    const Result<protocol::RecordView> record = read ? records.records()[i] : pass_on(read);
    if (!record && log_offset < store_.log_start()) {
      ++step.gone;
      continue;
    }
    if (!record) {
      expiry->lease.offsets.push_back(offset);
      outcome = pass_on(record);
      continue;
    }
    Draft retry = Draft::copy_of(*record, store_host_);
    if (!expiry->lease.is_suspended && record->reconsume_times < INT32_MAX) {
      retry.record.reconsume_times += 1;
    }
    if (record->reconsume_times == 0 || retry.find(protocol::property::first_pop_time).empty()) {
      retry.annotate(protocol::property::first_pop_time, expiry->lease.pop_ms);
    }
    retry.annotate(protocol::property::origin_group, expiry->key.group);
    retry.move_to(retries.config->name, {retries.id, 0});
    batch.begin_run(retry.queue());
    retry.add_to(batch);
    in_batch.push_back(&copies[i]);
  }

  if (!in_batch.empty()) co_await store_.append(batch);
  for (std::size_t i = 0; i < in_batch.size(); ++i) {
    const store::AppendBatch::Run& run = batch.runs()[i];
    Expiry& expiry = *in_batch[i]->expiry;
    if (run.outcome == store::AppendBatch::Outcome::stored) {
      meters_.local().count_failure(expiry.key.topic, expiry.key.group, /*is_dead=*/false);
    } else {
      expiry.lease.offsets.push_back(in_batch[i]->offset);
      outcome = refusal_of(batch, run);
    }
  }
  co_return outcome;
}

}  // namespace ramjet::broker::pop
