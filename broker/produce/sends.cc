#include "broker/produce/sends.h"

#include <algorithm>
#include <array>

#include "broker/append/outcome.h"
#include "broker/produce/inspection.h"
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
constexpr std::size_t max_stored_batch_bytes = 32_MiB;

constexpr std::string_view unique_key_prefix = "UNIQ_KEY\x01";
constexpr std::string_view separator = "\x02";

Result<void> check_properties_size(std::span<const std::string_view> pieces) {
  std::size_t size = 0;
  for (const std::string_view piece : pieces) size += piece.size();
  if (size <= protocol::max_properties_bytes) return {};
  return fail(ResponseCode::message_illegal, "the properties take {} bytes, and the limit is {}",
              size, protocol::max_properties_bytes);
}

std::array<std::string_view, 2> terminated(std::string_view properties) {
  return {properties, protocol::missing_separator(properties)};
}

}  // namespace

Sends::Sends(const Options& options, protocol::Host store_host, Catalog& catalog,
             store::Store& store, CoreId core)
    : options_(options),
      store_host_(store_host),
      view_(catalog.view(core)),
      auto_creation_(catalog),
      budget_(options.send_budget),
      appender_(store, *this) {
  const protocol::SendResponse usual;
  protocol::append_property(added_properties_, protocol::property::cluster, options.cluster);
  protocol::append_property(added_properties_, protocol::property::region, usual.region);
  protocol::append_property(added_properties_, protocol::property::trace_on, "true");
}

void Sends::register_with(protocol::Router& router) {
  router.add(RequestCode::send_message, *this);
  router.add(RequestCode::send_message_v2, *this);
  router.add(RequestCode::send_batch_message, *this);
  router.on_close([this](protocol::ConnectionId closed) { budget_.forget(closed); });
}

std::optional<Task<void>> Sends::serve(Caller caller, const protocol::Frame& frame) {
  const auto send = protocol::decode<SendRequest>(frame);
  if (!send) {
    caller.refuse(send.error());
    return std::nullopt;
  }
  const Topic* topic = view_.find_topic(send->topic);
  if (topic == nullptr || !budget_.has_room(caller.connection().id())) {
    return serve_slowly(std::move(caller), *send);
  }
  accept(std::move(caller), *send, *topic);
  return std::nullopt;
}

/// The connection reads nothing meanwhile, which also keeps its sends in order.
Task<void> Sends::serve_slowly(Caller caller, SendRequest send) {
  const auto topic = co_await prepare_for(caller.connection().id(), send);
  if (!topic) co_return caller.refuse(topic.error());
  accept(std::move(caller), send, **topic);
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

void Sends::accept(Caller caller, const SendRequest& send, const Topic& topic) {
  auto record = check(send, topic);
  if (!record) return caller.refuse(record.error());
  const SocketAddress& peer = caller.connection().peer();
  record->born_host = {peer.ipv4().value_or(0), peer.port()};

  const auto appended = send.batch ? append_batch(caller, send, topic, *record)
                                   : append_single(caller, send, topic, *record);
  if (!appended) caller.refuse(appended.error());
}

/// Yields what all of the send's records have in common.
Result<NewRecord> Sends::check(const SendRequest& send, const Topic& topic) {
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
                send.body.size(), options_.max_message_size);
  }
  if ((send.sys_flag & protocol::sys_flag::transaction_mask) != 0)
    return transactions_not_supported();

  std::int32_t queue_id = send.queue_id;
  if (queue_id < 0) {
    queue_id = static_cast<std::int32_t>(sends_to_any_queue_++ % std::max(1, config.write_queues));
  }
  constexpr std::int32_t brokers_own_flags =
      protocol::sys_flag::needs_unwrap | protocol::sys_flag::inner_batch;
  return NewRecord{.topic = send.topic,
                   .queue_id = queue_id,
                   .flag = send.flag,
                   .sys_flag = send.sys_flag & ~brokers_own_flags,
                   .born_time_ms = send.born_time_ms,
                   .store_host = store_host_,
                   .reconsume_times = send.reconsume_times,
                   .body = send.body};
}

Result<void> Sends::append_single(Caller& caller, const SendRequest& send, const Topic& topic,
                                  NewRecord record) {
  const auto found = inspect_properties(send.properties);
  if (!found) return pass_on(found);
  if (found->priority) {
    record.queue_id = std::max(0, std::min(*found->priority, topic.config->write_queues - 1));
  }

  const std::string cleaned = found->has_stale ? without_stale(send.properties, *found) : "";
  const std::string_view own = found->has_stale ? cleaned : send.properties;
  const bool needs_key = found->unique_key.empty();
  const std::string_view unique_key = needs_key ? unique_keys_.next() : found->unique_key;
  const std::array<std::string_view, 6> pieces{
      own,      protocol::missing_separator(own), added_properties_, unique_key_prefix, unique_key,
      separator};
  record.properties = std::span(pieces).first(needs_key ? 6 : 3);
  if (auto fits = check_properties_size(record.properties); !fits) return fits;

  begin_run(caller, {topic.id, record.queue_id}, record_size(record), unique_key)
      .add(record, protocol::tag_code(found->tag));
  return {};
}

Result<void> Sends::append_batch(Caller& caller, const SendRequest& send, const Topic& topic,
                                 NewRecord record) {
  if (send.topic.starts_with(protocol::retry_topic_prefix)) {
    return fail(ResponseCode::message_illegal, "a retry topic takes no batches");
  }
  if (const auto found = inspect_properties(send.properties); !found) return pass_on(found);
  const auto batch = protocol::Batch::parse(send.body);
  if (!batch) return pass_on(batch);

  // All of it is stored or none, so all is checked first.
  absl::InlinedVector<std::int64_t, 64> tag_codes;
  std::size_t bytes = 0;
  for (const protocol::BatchEntry& entry : *batch) {
    const auto found = inspect_properties(entry.properties);
    if (!found) return pass_on(found);
    const auto properties = terminated(entry.properties);
    if (auto fits = check_properties_size(properties); !fits) return fits;
    tag_codes.push_back(protocol::tag_code(found->tag));
    bytes +=
        protocol::record_size({.topic = send.topic, .body = entry.body, .properties = properties});
    if (bytes > max_stored_batch_bytes) {
      return fail(ResponseCode::message_illegal, "the batch would take more than {} MiB in the log",
                  max_stored_batch_bytes / 1_MiB);
    }
  }

  store::AppendBatch& out = begin_run(caller, {topic.id, record.queue_id}, bytes, {});
  std::size_t index = 0;
  for (const protocol::BatchEntry& entry : *batch) {
    const auto properties = terminated(entry.properties);
    record.flag = entry.flag;
    record.body = entry.body;
    record.properties = properties;
    out.add(record, tag_codes[index++]);
  }
  return {};
}

store::AppendBatch& Sends::begin_run(Caller& caller, store::QueueId queue, std::size_t bytes,
                                     std::string_view unique_key) {
  const std::size_t budget_bytes = bytes + receipt_overhead_bytes;
  budget_.take(caller.connection().id(), budget_bytes);
  return appender_.begin_run(
      queue, {std::move(caller), budget_bytes, {unique_key.begin(), unique_key.end()}});
}

void Sends::settle(const Receipt& receipt, const store::AppendBatch& batch,
                   const store::AppendBatch::Run& run) {
  budget_.give_back(receipt.caller.connection().id(), receipt.budget_bytes);
  if (run.outcome != store::AppendBatch::Outcome::stored) {
    return receipt.caller.refuse(refusal_of(batch, run).value());
  }

  message_ids_.clear();
  store::LogOffset log_offset = run.log_offset;
  for (const store::AppendBatch::Record& record : batch.records_of(run)) {
    if (!message_ids_.empty()) message_ids_.push_back(',');
    write_offset_message_id(message_ids_.extend(protocol::offset_message_id_bytes), store_host_,
                            log_offset);
    log_offset += record.size;
  }
  receipt.caller.reply(protocol::SendResponse{
      .message_id = message_ids_.view(),
      .queue_id = run.queue.index,
      .queue_offset = run.queue_offset,
      .transaction_id = {receipt.unique_key.data(), receipt.unique_key.size()}});
}

}  // namespace ramjet::broker
