#include "broker/produce/sends.h"

#include <algorithm>
#include <array>

#include "broker/append/outcome.h"
#include "broker/append/recall_handle.h"
#include "broker/role/refusal.h"
#include "protocol/batch.h"
#include "protocol/names.h"
#include "protocol/properties.h"
#include "protocol/tags.h"

namespace ramjet::broker {
namespace {

using protocol::Caller;
using protocol::NewRecord;
using protocol::RequestCode;
using protocol::ResponseCode;
using protocol::SendRequest;

/// What an unanswered send holds besides its records.
constexpr std::size_t receipt_overhead_bytes = 256;

/// Each message of a batch gains a header, so a batch of tiny ones grows manyfold.
constexpr std::size_t max_stored_batch_bytes = store::max_run_bytes;

constexpr std::string_view unique_key_prefix = "UNIQ_KEY\x01";
constexpr std::string_view separator = "\x02";

Result<void> check_properties_size(std::span<const std::string_view> pieces) {
  std::size_t size = 0;
  for (const std::string_view piece : pieces) size += piece.size();
  if (size <= protocol::max_properties_bytes) return {};
  return fail(ResponseCode::message_illegal, "the properties take {} bytes, and the limit is {}",
              size, protocol::max_properties_bytes);
}

bool is_retry(const SendRequest& send) {
  return send.topic.starts_with(protocol::retry_topic_prefix);
}

bool has_transaction_flag(const SendRequest& send) {
  return (send.sys_flag & protocol::sys_flag::transaction_mask) != 0;
}

Failure batch_cannot_wait() {
  return fail(ResponseCode::message_illegal,
              "a batch cannot have a delay, a timer or a transaction");
}

Result<Inspection> inspect_in_batch(std::string_view properties) {
  auto found = inspect_properties(properties);
  if (found && found->is_held()) return batch_cannot_wait();
  return found;
}

std::array<std::string_view, 2> terminated(std::string_view properties) {
  return {properties, protocol::missing_separator(properties)};
}

}  // namespace

Sends::Sends(const Options& options, const Standing& standing, protocol::Host store_host,
             Catalog& catalog, store::Store& store, Retries& retries, const HalfQuota& half_quota,
             Meter& meter, CoreId core)
    : options_(options),
      standing_(standing),
      store_host_(store_host),
      added_properties_(added_properties(options)),
      layout_(store.layout()),
      view_(catalog.view(core)),
      auto_creation_(catalog),
      retries_(retries),
      meter_(meter),
      holding_(options, view_, half_quota),
      budget_(options.send_budget),
      appender_(store, *this) {}

void Sends::register_with(protocol::Router& router) {
  router.add(RequestCode::send_message, *this);
  router.add(RequestCode::send_message_v2, *this);
  router.add(RequestCode::send_batch_message, *this);
  router.on_close([this](protocol::ConnectionId closed) { budget_.forget(closed); });
}

std::optional<Task<void>> Sends::serve(Caller caller, const protocol::Frame& frame) {
  if (!standing_.is_master()) [[unlikely]] {
    caller.refuse(replica_takes_no("sends").value());
    return std::nullopt;
  }
  const auto send = protocol::decode<SendRequest>(frame);
  if (!send) {
    caller.refuse(send.error());
    return std::nullopt;
  }
  const Topic* topic = view_.find_topic(send->topic);
  if (topic == nullptr || is_retry(*send) || !budget_.has_room(caller.connection().id())) {
    return serve_slowly(std::move(caller), *send);
  }
  accept(std::move(caller), *send, *topic, Kind::as_asked);
  return std::nullopt;
}

/// The connection reads nothing meanwhile, which also keeps its sends in order.
Task<void> Sends::serve_slowly(Caller caller, SendRequest send) {
  const auto dead_letter_topic = co_await redirect_retry(send);
  if (!dead_letter_topic) co_return caller.refuse(dead_letter_topic.error());
  const Kind kind = dead_letter_topic->empty() ? Kind::as_asked : Kind::dead_letter;
  if (kind == Kind::dead_letter) {
    send.topic = *dead_letter_topic;
    send.queue_id = 0;
  }
  const auto topic = co_await prepare_for(caller.connection().id(), send);
  if (!topic) co_return caller.refuse(topic.error());
  accept(std::move(caller), send, **topic, kind);
}

/// Yields the dead-letter topic that is to take the send, or "".
Task<Result<std::string>> Sends::redirect_retry(const SendRequest& send) {
  if (!is_retry(send)) co_return "";
  if (const auto named = protocol::check_topic_name(send.topic); !named) co_return pass_on(named);
  if (send.batch) co_return fail(ResponseCode::message_illegal, "a retry topic takes no batches");
  auto name = co_await retries_.dead_letter_topic_for(send);
  if (!name || name->empty()) co_return name;
  const auto exists =
      co_await auto_creation_.ensure({.name = *name, .read_queues = 1, .write_queues = 1});
  if (!exists) co_return pass_on(exists);
  co_return name;
}

Task<Result<const Topic*>> Sends::prepare_for(protocol::ConnectionId sender,
                                              const SendRequest& send) {
  if (view_.find_topic(send.topic) == nullptr) {
    const auto created = co_await auto_creation_.create_topic_for(send);
    if (!created) co_return pass_on(created);
  }
  // Not system_busy, which 4.9 producers do not retry.
  if (!co_await budget_.wait_for_room(sender, send.born_time_ms)) {
    co_return fail(ResponseCode::service_not_available,
                   "the broker is overloaded: its store is behind by more than broker.send_budget");
  }
  const Topic* topic = view_.find_topic(send.topic);
  if (topic == nullptr) co_return no_such_topic(send.topic);
  co_return topic;
}

void Sends::accept(Caller caller, const SendRequest& send, const Topic& topic, Kind kind) {
  if (const auto sound = check(send, topic); !sound) return caller.refuse(sound.error());
  NewRecord record = records_.start(send, topic, caller.connection().peer());
  record.topic = send.topic;
  record.body = send.body;

  const auto appended = send.batch ? append_batch(caller, send, topic, record)
                                   : append_single(caller, send, topic, record, kind);
  if (!appended) caller.refuse(appended.error());
}

Result<void> Sends::check(const SendRequest& send, const Topic& topic) const {
  const protocol::TopicConfig& config = *topic.config;
  if (topic.is_internal) return topic_is_internal(config.name);
  // Other topics go on taking sends until producers have seen the new routes.
  if (!options_.writable && config.order) {
    return fail(ResponseCode::no_permission, "broker {} is not writable", options_.name);
  }
  const std::int32_t queues = std::max(config.read_queues, config.write_queues);
  if (send.queue_id >= queues || queues <= 0) {
    return fail(ResponseCode::invalid_parameter,
                "queueId {} is out of range: topic {} has {} queues", send.queue_id, config.name,
                queues);
  }
  if (send.body.empty()) return fail(ResponseCode::message_illegal, "the message's body is empty");
  if (send.body.size() > options_.max_message_size) {
    return fail(ResponseCode::message_illegal,
                "the body takes {} bytes, and the limit (broker.max_message_size) is {}",
                send.body.size(), options_.max_message_size.get());
  }
  return {};
}

Result<void> Sends::append_single(Caller& caller, const SendRequest& send, const Topic& topic,
                                  NewRecord record, Kind kind) {
  auto found = inspect_properties(send.properties);
  if (!found) return pass_on(found);
  if (has_transaction_flag(send) && !found->is_transactional) {
    return fail(ResponseCode::message_illegal,
                "sysFlag marks a transaction, but TRAN_MSG is not set");
  }
  if (found->priority) {
    record.queue_id = std::max(0, std::min(*found->priority, topic.config->write_queues - 1));
  }

  const std::string cleaned = found->has_stale ? without_stale(send.properties, *found) : "";
  const std::string_view own = found->has_stale ? cleaned : send.properties;
  std::string_view& unique_key = found->keys.unique_key;
  const bool needs_key = unique_key.empty();
  if (needs_key) unique_key = unique_keys_.next();
  const std::array<std::string_view, 6> pieces{
      own,      protocol::missing_separator(own), added_properties_, unique_key_prefix, unique_key,
      separator};
  record.properties = std::span(pieces).first(needs_key ? 6 : 3);
  if (auto fits = check_properties_size(record.properties); !fits) return fits;

  if (found->is_held() || kind == Kind::dead_letter) {
    std::string properties;
    for (const std::string_view piece : record.properties) properties += piece;
    return append_changed(caller, send, Draft(record, topic.id, properties), *found, kind);
  }
  begin_run(caller, {topic.id, record.queue_id}, record_size(record),
            {.queue_id = record.queue_id, .unique_key = {unique_key.begin(), unique_key.end()}})
      .add(record, protocol::tag_code(found->keys.tag), found->keys);
  return {};
}

Result<void> Sends::append_changed(Caller& caller, const SendRequest& send, Draft message,
                                   const Inspection& asked, Kind kind) {
  const std::string unique_key(message.find(protocol::property::unique_key));
  Acknowledgement acknowledgement{.queue_id = message.record.queue_id,
                                  .unique_key = {unique_key.begin(), unique_key.end()}};
  if (kind == Kind::dead_letter) {
    message.set(protocol::property::delay_level, 0);
  } else {
    const auto due_ms = holding_.apply(message, asked, send);
    if (!due_ms) return pass_on(due_ms);
    if (due_ms->has_value()) {
      acknowledgement.recall_handle =
          RecallHandle{std::string(send.topic), options_.name, **due_ms, unique_key}.text();
    }
  }
  if (auto fits = message.check_size(layout_); !fits) return fits;
  message.add_to(begin_run(caller, message.queue(), message.size(), std::move(acknowledgement)));
  return {};
}

Result<void> Sends::append_batch(Caller& caller, const SendRequest& send, const Topic& topic,
                                 NewRecord record) {
  if (has_transaction_flag(send)) return batch_cannot_wait();
  if (const auto found = inspect_in_batch(send.properties); !found) return pass_on(found);
  const auto batch = protocol::Batch::parse(send.body);
  if (!batch) return pass_on(batch);

  // All of it is stored or none, so all is checked first.
  absl::InlinedVector<Inspection, 32> inspections;
  std::size_t bytes = 0;
  for (const protocol::BatchEntry& entry : *batch) {
    const auto found = inspect_in_batch(entry.properties);
    if (!found) return pass_on(found);
    const auto properties = terminated(entry.properties);
    if (auto fits = check_properties_size(properties); !fits) return fits;
    inspections.push_back(*found);
    bytes +=
        protocol::record_size({.topic = send.topic, .body = entry.body, .properties = properties});
    if (bytes > max_stored_batch_bytes) {
      return fail(ResponseCode::message_illegal, "the batch would take more than {} MiB in the log",
                  max_stored_batch_bytes / 1_MiB);
    }
  }

  store::AppendBatch& out =
      begin_run(caller, {topic.id, record.queue_id}, bytes, {.queue_id = record.queue_id});
  std::size_t index = 0;
  for (const protocol::BatchEntry& entry : *batch) {
    const Inspection& found = inspections[index++];
    const std::string cleaned = found.has_stale ? without_stale(entry.properties, found) : "";
    const auto properties = terminated(found.has_stale ? cleaned : entry.properties);
    record.flag = entry.flag;
    record.body = entry.body;
    record.properties = properties;
    out.add(record, protocol::tag_code(found.keys.tag), found.keys);
  }
  return {};
}

store::AppendBatch& Sends::begin_run(Caller& caller, store::QueueId queue, std::size_t bytes,
                                     Acknowledgement acknowledgement) {
  const std::size_t budget_bytes = bytes + receipt_overhead_bytes;
  budget_.take(caller.connection().id(), budget_bytes);
  return appender_.begin_run(queue, {std::move(caller), budget_bytes, std::move(acknowledgement)});
}

void Sends::settle(const Receipt& receipt, const store::AppendBatch& batch,
                   const store::AppendBatch::Run& run) {
  receipt.caller.note_answer_began_turn();
  budget_.give_back(receipt.caller.connection().id(), receipt.budget_bytes);
  if (run.outcome != store::AppendBatch::Outcome::stored) {
    ++failed_;
    return receipt.caller.refuse(refusal_of(batch, run).value());
  }

  meter_.count_send(run.queue.topic, run.records, static_cast<std::int64_t>(run.bytes));
  message_ids_.clear();
  store::LogOffset log_offset = run.log_offset;
  for (const store::AppendBatch::Record& record : batch.records_of(run)) {
    if (!message_ids_.empty()) message_ids_.push_back(',');
    write_offset_message_id(message_ids_.extend(protocol::offset_message_id_bytes), store_host_,
                            log_offset);
    log_offset += record.size;
  }
  const auto& [queue_id, unique_key, recall_handle] = receipt.acknowledgement;
  const auto [code, remark] = verdict_on(run.shortfall);
  receipt.caller.reply(
      protocol::SendResponse{.message_id = message_ids_.view(),
                             .queue_id = queue_id,
                             .queue_offset = run.queue_offset,
                             .transaction_id = {unique_key.data(), unique_key.size()},
                             .recall_handle = recall_handle.empty()
                                                  ? std::nullopt
                                                  : std::optional<std::string_view>(recall_handle)},
      code, remark);
}

}  // namespace ramjet::broker
