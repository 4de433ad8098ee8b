#include "broker/transaction/checker.h"

#include "protocol/messages/transaction.h"
#include "protocol/properties.h"
#include "protocol/text.h"

namespace ramjet::broker {
namespace {

namespace property = protocol::property;

/// Between the steps of a round, so that checks do not swamp the producers.
constexpr Duration check_pause = 100ms;

/// Store times stay ahead of a clock that has been set back, and then say nothing of age.
bool is_too_young(const protocol::RecordView& half, Duration timeout) {
  const Duration age = age_of(half);
  return age >= 0ms && age < immunity_of(half).value_or(timeout);
}

}  // namespace

void Checker::plan_round() {
  if (next_step_ || halves_.table().empty()) return;
  next_step_ = now() + options_.transaction_check_interval;
}

Task<Result<void>> Checker::check_some() {
  const auto halves = co_await halves_.read_some(cursor_);
  const bool ends_round = cursor_ == INT64_MAX;
  if (ends_round) cursor_ = 0;
  next_step_ = ends_round ? std::nullopt : std::optional(now() + check_pause);
  if (!halves) co_return pass_on(halves);

  for (const Result<protocol::RecordView>& half : halves->records()) {
    if (!half) {
      warnings_.warn("{}", half.error().message);
      continue;
    }
    const std::int32_t checks = halves_.table().at(half->log_offset).checks;
    if (checks == 0 && is_too_young(*half, options_.transaction_timeout)) continue;
    if (checks < options_.transaction_check_limit) {
      ask_producer(*half, halves_.count_check(half->log_offset));
    } else {
      warnings_.warn("moving the half message at log offset {} to {}: {} checks brought no answer",
                     half->log_offset, store::discarded_half_topic, checks);
      halves_.decide(*half, OpenHalves::Answer::set_aside);
    }
  }
  // One that fails stays open for the next round.
  co_await halves_.store_decisions();
  co_return {};
}

void Checker::ask_producer(const protocol::RecordView& half, std::int32_t checks) {
  const protocol::Properties properties(half.properties);
  const std::string_view group = properties.find(property::producer_group);
  const auto connection = producers_.next_in_group(group, half);
  if (!connection) {
    return warnings_.warn("cannot check a transaction: no producer of group {} is online",
                          protocol::excerpt(group));
  }

  Draft message = Draft::copy_of(half, store_host_);
  message.record.topic = properties.find(property::real_topic);
  message.return_to_its_topic(catalog_, half);
  message.annotate(property::transaction_checks, checks);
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
