#include "broker/transaction/coordinator.h"

#include <algorithm>

#include "protocol/properties.h"
#include "protocol/text.h"
#include "runtime/log.h"

namespace ramjet::broker {
namespace {

namespace property = protocol::property;
using protocol::ResponseCode;
using Answer = OpenHalves::Answer;

constexpr Duration save_delay = 5s;
constexpr Duration retry_delay = 1s;

constexpr std::size_t halves_per_step = 512;
constexpr std::size_t bytes_per_step = 512_KiB;
/// Between the steps of a round, so that checks do not swamp the producers.
constexpr Duration check_pause = 100ms;
/// Or abandoned transactions could stay open for ever.
constexpr Duration longest_immunity = 72h;

thread_local log::Throttle warnings;

std::optional<Duration> immunity_of(const protocol::RecordView& half) {
  const auto seconds = protocol::parse_integer<std::int64_t>(
      protocol::Properties(half.properties).find(property::check_immunity_seconds));
  if (!seconds || *seconds < 0) return std::nullopt;
  return std::min<std::int64_t>(*seconds, longest_immunity / 1s) * 1s;
}

/// By the broker's clock: the producer's may be anywhere.
Duration age_of(const protocol::RecordView& half) {
  return (wall_time_ms() - half.store_time_ms) * 1ms;
}

/// Store times stay ahead of a clock that has been set back, and then say nothing of age.
bool is_too_young(const protocol::RecordView& half, Duration timeout) {
  const Duration age = age_of(half);
  return age >= 0ms && age < immunity_of(half).value_or(timeout);
}

/// Removes the next record from bytes that were read for a list of entries.
Result<protocol::RecordView> take_half(std::string_view& bytes, const store::QueueEntry& entry) {
  auto half = protocol::parse_record(bytes.substr(0, entry.size));
  bytes.remove_prefix(entry.size);
  if (half && half->log_offset == entry.log_offset && half->crc_matches()) return half;
  return fail(ResponseCode::system_error, "the half message at log offset {} is damaged",
              entry.log_offset);
}

Failure not_open(store::LogOffset offset) {
  return fail(ResponseCode::system_error,
              "no open transaction has its half message at log offset {}: it has ended already, or "
              "never began",
              offset);
}

}  // namespace

Coordinator::Coordinator(const Options& options, protocol::Host store_host, Catalog& catalog,
                         store::Store& store, Producers& producers, protocol::Server& server,
                         PerCore<HalfQuota>& quotas)
    : LazySaver(save_delay),
      options_(options),
      store_host_(store_host),
      catalog_(catalog),
      store_(store),
      producers_(producers),
      server_(server),
      quotas_(quotas),
      halves_(store, catalog.view(), store_host) {}

Task<Result<void>> Coordinator::start() {
  const auto has_changed = co_await halves_.restore();
  if (!has_changed) co_return pass_on(has_changed);
  co_await store_.watch(catalog_.view().find_topic(store::half_topic)->id, [this](std::int32_t) {
    may_have_new_halves_ = true;
    has_work_.notify_all();
  });
  if (*has_changed) note_change();
  publish_quota();
  running_.spawn(run());
  co_return {};
}

Task<Result<void>> Coordinator::stop() {
  RAMJET_ASSERT(endings_.empty());
  stopping_.request();
  has_work_.notify_all();
  co_await running_.drain();
  co_return co_await LazySaver::stop();
}

Task<Result<void>> Coordinator::end(const protocol::EndTransactionRequest* request) {
  Ending ending{.request = *request};
  endings_.push_back(&ending);
  has_work_.notify_all();
  co_await ending.settled.wait();
  co_return std::move(ending.outcome);
}

Task<Result<void>> Coordinator::resume(const protocol::RecordView* set_aside) {
  const Semaphore::Permit between_steps = co_await stepping_.acquire();
  co_return co_await halves_.resume(*set_aside);
}

Task<void> Coordinator::run() {
  while (!stopping_.requested()) {
    if (const auto stepped = co_await step(); !stepped) {
      log::warn("transactions have to wait: {}", stepped.error().message);
      for (Ending* ending : std::exchange(endings_, {})) {
        ending->outcome = stepped;
        ending->settled.notify_all();
      }
      co_await stopping_.sleep_for(retry_delay);
    } else if (!endings_.empty() || may_have_new_halves_ || stopping_.requested()) {
      co_await end_of_turn();
    } else if (next_check_) {
      co_await has_work_.wait_until(*next_check_);
    } else {
      co_await has_work_.wait();
    }
  }
}

Task<Result<void>> Coordinator::step() {
  const Semaphore::Permit alone = co_await stepping_.acquire();
  // The halves of the answers so far have been acknowledged, so following finds them all.
  const std::size_t answers = endings_.size();
  may_have_new_halves_ = false;
  const auto has_new = co_await halves_.follow();
  if (!has_new) co_return pass_on(has_new);
  if (*has_new || answers > 0) note_change();
  if (answers > 0) co_await settle_endings(answers);

  Result<void> checked;
  if (next_check_ && now() >= *next_check_) checked = co_await check_some();
  if (!next_check_ && !halves_.table().empty())
    next_check_ = now() + options_.transaction_check_interval;
  publish_quota();
  co_return checked;
}

Task<Result<void>> Coordinator::save() {
  std::string sealed;
  {
    const Semaphore::Permit between_steps = co_await stepping_.acquire();
    sealed = co_await halves_.seal();
  }
  co_return co_await halves_.save(std::move(sealed));
}

void Coordinator::publish_quota() {
  const bool is_exhausted = std::ssize(halves_.table()) >= options_.max_open_transactions;
  if (std::exchange(is_quota_exhausted_, is_exhausted) == is_exhausted) return;
  for (CoreId core = 0; core < core_count(); ++core) {
    post_to(core, [this, is_exhausted] { quotas_.local().set_exhausted(is_exhausted); });
  }
}

/// Settles as many of the oldest `count` as one step may.
Task<void> Coordinator::settle_endings(std::size_t count) {
  std::vector<Ending*> taken;
  std::vector<Ending*> with_half;
  std::vector<store::QueueEntry> entries;
  for (std::size_t bytes = 0;
       taken.size() < std::min(count, halves_per_step) && bytes < bytes_per_step;) {
    Ending& ending = *taken.emplace_back(endings_.front());
    endings_.pop_front();
    const auto half = halves_.table().find(ending.request.log_offset);
    if (half == halves_.table().end()) {
      ending.outcome = not_open(ending.request.log_offset);
      continue;
    }
    with_half.push_back(&ending);
    entries.push_back({half->first, half->second.size});
    bytes += half->second.size;
  }

  const auto records = co_await store_.reader(this_core()).read(entries);
  std::string_view rest = records ? records->view() : "";
  std::vector<Ending*> deciding;
  for (std::size_t i = 0; i < entries.size(); ++i) {
    Ending& ending = *with_half[i];
    const auto half = records ? take_half(rest, entries[i]) : pass_on(records);
    ending.outcome = half ? admit(ending.request, *half) : pass_on(half);
    if (!ending.outcome) continue;
    const bool is_commit = ending.request.answer == protocol::sys_flag::transaction_commit;
    halves_.decide(*half, is_commit ? Answer::commit : Answer::rollback);
    deciding.push_back(&ending);
  }

  std::vector<Result<void>> outcomes = co_await halves_.store_decisions();
  for (std::size_t i = 0; i < deciding.size(); ++i) deciding[i]->outcome = std::move(outcomes[i]);
  for (Ending* ending : taken) ending->settled.notify_all();
}

Result<void> Coordinator::admit(const protocol::EndTransactionRequest& request,
                                const protocol::RecordView& half) {
  if (!halves_.table().contains(half.log_offset)) return not_open(half.log_offset);
  if (protocol::Properties(half.properties).find(property::producer_group) !=
      request.producer_group) {
    return fail(ResponseCode::system_error, "producerGroup is not that of the half message");
  }
  if (half.queue_offset != request.queue_offset) {
    return fail(ResponseCode::system_error, "tranStateTableOffset is not that of the half message");
  }
  const std::optional<Duration> immunity = immunity_of(half);
  if (immunity && !request.answers_check &&
      age_of(half) > std::max(*immunity, options_.transaction_timeout)) {
    return fail(
        ResponseCode::illegal_operation,
        "the transaction is past its immunity time, and only the answer to a check can end it");
  }
  return {};
}

/// One step of a round, which goes through the open halves in log order.
Task<Result<void>> Coordinator::check_some() {
  std::vector<store::QueueEntry> entries;
  auto next = halves_.table().lower_bound(check_cursor_);
  for (std::size_t bytes = 0;
       next != halves_.table().end() && entries.size() < halves_per_step && bytes < bytes_per_step;
       ++next) {
    entries.push_back({next->first, next->second.size});
    bytes += next->second.size;
  }
  const bool ends_round = next == halves_.table().end();
  check_cursor_ = ends_round ? 0 : next->first;
  next_check_ = ends_round ? std::nullopt : std::optional(now() + check_pause);

  const auto records = co_await store_.reader(this_core()).read(entries);
  if (!records) co_return pass_on(records);
  std::string_view rest = records->view();
  for (const store::QueueEntry& entry : entries) {
    const auto half = take_half(rest, entry);
    if (!half) warnings.warn("{}", half.error().message);
    if (!half || is_too_young(*half, options_.transaction_timeout)) continue;

    note_change();
    std::int32_t& checks = halves_.table().at(entry.log_offset).checks;
    if (checks < options_.transaction_check_limit) {
      ask_producer(*half, ++checks);
    } else {
      warnings.warn("moving the half message at log offset {} to {}: {} checks brought no answer",
                    entry.log_offset, store::discarded_half_topic, checks);
      halves_.decide(*half, Answer::set_aside);
    }
  }
  // One that fails stays open for the next round.
  co_await halves_.store_decisions();
  co_return {};
}

void Coordinator::ask_producer(const protocol::RecordView& half, std::int32_t checks) {
  const protocol::Properties properties(half.properties);
  const std::string_view group = properties.find(property::producer_group);
  const auto connection = producers_.next_in_group(group);
  if (!connection) {
    return warnings.warn("cannot check a transaction: no producer of group {} is online",
                         protocol::excerpt(group));
  }

  Draft message = Draft::copy_of(half, store_host_);
  message.record.topic = properties.find(property::real_topic);
  message.return_to_its_topic(catalog_.view(), half);
  message.set(property::transaction_checks, checks);
  Buffer record = message.encode();
  protocol::stamp(record.data(), half.queue_offset, half.log_offset, half.store_time_ms);

  const std::string unique_key(properties.find(property::unique_key));
  server_.post(*connection,
               [request = protocol::CheckTransactionRequest{
                    .queue_offset = half.queue_offset,
                    .log_offset = half.log_offset,
                    .message_id = unique_key,
                    .transaction_id = unique_key,
                    .offset_message_id = protocol::offset_message_id(store_host_, half.log_offset),
                    .topic = std::string(message.record.topic),
                    .broker_name = options_.name,
                    .body = std::string(record.view())}](protocol::Connection& producer) {
                 producer.send_one_way(request);
               });
}

}  // namespace ramjet::broker
