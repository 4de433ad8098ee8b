#include "broker/pop/pop_requests.h"

#include <fmt/format.h>

#include <algorithm>

#include "broker/append/draft.h"
#include "protocol/names.h"
#include "protocol/properties.h"

namespace ramjet::broker {
namespace {

using pop::Errand;
using protocol::Caller;
using protocol::ResponseCode;

constexpr std::int64_t longest_poll_ms = 10min / 1ms;

std::int32_t retry_mark_of(const pop::Ask& ask, const pop::Haul::Share& share) {
  return share.is_retry || ask.topic.starts_with(protocol::retry_topic_prefix) ? 1 : 0;
}

/// From this the client makes each message's receipt.
protocol::PopResponse describe(const pop::Ask& ask, const pop::Haul& haul) {
  protocol::PopResponse response{.rest = haul.rest};
  if (ask.errand == Errand::look) response.rest += std::ssize(haul.entries);
  if (haul.shares.empty() || ask.errand == Errand::look) return response;
  response.pop_time_ms = haul.pop_ms;
  response.invisible_ms = ask.invisible_ms;
  response.revive_queue = haul.shares.front().lease.revive_queue;
  const auto next_in = [](std::string& list) {
    return back_inserter(list.empty() ? list : list += ';');
  };
  for (const pop::Haul::Share& share : haul.shares) {
    const std::int32_t mark = retry_mark_of(ask, share);
    const std::int32_t queue = share.queue.index;
    const pop::Offsets& offsets = share.lease.offsets;
    fmt::format_to(next_in(response.starts), "{} {} {}", mark, queue, share.lease.start);
    fmt::format_to(next_in(response.offsets), "{} {} {}", mark, queue, fmt::join(offsets, ","));
    if (!ask.is_ordered) continue;
    for (std::size_t i = 0; i < offsets.size(); ++i) {
      if (share.repeats[i] == 0) continue;
      fmt::format_to(next_in(response.repeats), "{} qo{}%{} {}", mark, queue, offsets[i],
                     share.repeats[i]);
    }
    fmt::format_to(next_in(response.repeats), "{} {} {}", mark, queue,
                   std::ranges::min(share.repeats));
  }
  return response;
}

/// As a message of its first topic, with the receipt that a client could no longer make for it.
/// With no room for that it stays as it is, which clients understand too.
void append_relabelled(Buffer& out, const protocol::RecordView& record, std::string_view topic,
                       const std::string& receipt) {
  Draft copy = Draft::copy_of(record, host_of(record.store_host));
  copy.annotate(protocol::property::pop_checkpoint, receipt);
  if (!receipt.empty() && copy.find(protocol::property::pop_checkpoint) != receipt) {
    return out.append(record.bytes);
  }
  copy.move_to(topic, {{}, record.queue_id});
  Buffer bytes = copy.encode();
  protocol::stamp(bytes.data(), record.queue_offset, record.log_offset, record.store_time_ms);
  out.append(bytes.view());
}

}  // namespace

void PopRequests::register_with(protocol::Router& router) {
  router.add<protocol::PopRequest>(*this);
  router.add<protocol::PeekRequest>(*this);
  router.add<protocol::NotificationRequest>(*this);
  router.add<protocol::PollingInfoRequest>(*this);
  router.add<protocol::AckRequest>(*this);
  router.add<protocol::BatchAckRequest>(*this);
  router.add<protocol::ChangeInvisibleTimeRequest>(*this);
  router.on_close([this](protocol::ConnectionId closed) {
    if (polling_.erase(closed.serial) > 0) leasing_.dismiss({closed.core, closed.serial});
  });
}

Task<void> PopRequests::handle(const Caller& caller, protocol::PopRequest request) {
  const auto ask = ask_from(caller, std::move(request), Errand::take);
  if (!ask) co_return caller.refuse(ask.error());
  const auto haul = co_await pop(caller, *ask);
  if (!haul) {
    // A client decodes the fields of a full lobby's answer too.
    co_return caller.reply(protocol::PopResponse{}, protocol::response_code_of(haul.error()),
                           haul.error().message);
  }
  if (haul->entries.empty()) {
    co_return caller.reply(describe(*ask, *haul), ResponseCode::polling_timeout,
                           "NO_MESSAGE_IN_QUEUE");
  }
  co_await send(caller, *ask, *haul);
}

Task<void> PopRequests::handle(const Caller& caller, protocol::PeekRequest request) {
  request.poll_ms = 0;
  request.max_messages = std::min(request.max_messages, pop::Ask::most_messages);
  const auto ask = ask_from(caller, std::move(request), Errand::look);
  if (!ask) co_return caller.refuse(ask.error());
  const auto haul = co_await pop(caller, *ask);
  if (!haul) co_return caller.refuse(haul.error());
  if (haul->entries.empty()) {
    co_return caller.reply(describe(*ask, *haul), ResponseCode::pull_not_found,
                           "NO_MESSAGE_IN_QUEUE");
  }
  co_await send(caller, *ask, *haul);
}

Task<Result<protocol::NotificationResponse>> PopRequests::handle(
    const Caller& caller, protocol::NotificationRequest request) {
  request.max_messages = 1;
  const auto ask = ask_from(caller, std::move(request), Errand::look);
  if (!ask) co_return pass_on(ask);
  const auto haul = co_await pop(caller, *ask);
  if (!haul && haul.error().code == ResponseCode::polling_full) {
    co_return protocol::NotificationResponse{.is_full = true};
  }
  co_return haul.map([&](const pop::Haul& found) {
    return protocol::NotificationResponse{found.satisfies(*ask)};
  });
}

Task<Result<protocol::PollingInfoResponse>> PopRequests::handle(
    const Caller&, protocol::PollingInfoRequest request) {
  const auto count = co_await leasing_.count_waiters(
      {.group = request.group, .topic = request.topic, .queue_index = request.queue_id});
  co_return count.map([](std::size_t waiters) {
    return protocol::PollingInfoResponse{static_cast<std::int32_t>(waiters)};
  });
}

Task<Result<void>> PopRequests::handle(protocol::AckRequest request) {
  const auto claim = claim_from(request);
  if (!claim) co_return pass_on(claim);
  co_return co_await leasing_.acknowledge(claim->key, claim->lease);
}

/// As in RocketMQ, a part that names no message is passed over.
Task<Result<void>> PopRequests::handle(protocol::BatchAckRequest request) {
  const auto batch =
      request.body.empty() ? protocol::BatchAck() : protocol::parse_batch_ack(request.body);
  if (!batch) co_return pass_on(batch);
  if (batch->parts.empty()) co_return fail(ResponseCode::no_message, "the batch is empty");
  if (!batch->broker_name.empty() && batch->broker_name != options_.name) co_return {};

  Result<void> outcome;
  for (const protocol::BatchAck::Part& part : batch->parts) {
    if (part.offsets.empty()) continue;
    pop::Key key{
        part.group,
        part.retry_mark != 0 ? protocol::pop_retry_topic(part.group, part.topic) : part.topic,
        {.index = part.queue_id}};
    const pop::Lease lease{part.start,
                           part.pop_time_ms,
                           part.invisible_ms,
                           part.revive_queue,
                           {part.offsets.begin(), part.offsets.end()}};
    auto done = leasing_.locate(key);
    if (done) done = co_await leasing_.acknowledge(key, lease);
    const bool names_none = !done && (done.error().code == ResponseCode::no_message ||
                                      done.error().code == ResponseCode::topic_not_exist);
    if (!done && !names_none) outcome = std::move(done);
  }
  co_return outcome;
}

Task<Result<protocol::PopResponse>> PopRequests::handle(
    protocol::ChangeInvisibleTimeRequest request) {
  const auto claim = claim_from(request);
  if (!claim) co_return pass_on(claim);
  const auto lease =
      co_await leasing_.change(claim->key, claim->lease, request.invisible_ms, request.suspends);
  co_return lease.map([](const pop::Lease& changed) {
    return protocol::PopResponse{.pop_time_ms = changed.pop_ms,
                                 .invisible_ms = changed.invisible_ms,
                                 .revive_queue = changed.revive_queue};
  });
}

/// The wait is by the broker's clock, since the client's may be anywhere.
Result<pop::Ask> PopRequests::ask_from(const Caller& caller, protocol::PopRequest request,
                                       Errand errand) {
  auto filter = request.expression.empty()
                    ? Filter()
                    : filters_.compile(request.expression_type, request.expression);
  if (!filter) return pass_on(filter);
  const protocol::ConnectionId connection = caller.connection().id();
  return pop::Ask{
      .errand = errand,
      .group = std::move(request.group),
      .topic = std::move(request.topic),
      .queue_index = request.queue_id,
      .max_messages = request.max_messages,
      .invisible_ms = request.invisible_ms,
      .starts_at_end = request.init_mode != 0,
      .filter = std::move(*filter),
      .is_ordered = request.is_ordered,
      .attempt_id = std::move(request.attempt_id),
      .deadline = now() + std::clamp<std::int64_t>(request.poll_ms, 0, longest_poll_ms) * 1ms,
      .patron = {connection.core, connection.serial}};
}

Task<Result<pop::Haul>> PopRequests::pop(const Caller& caller, const pop::Ask& ask) {
  auto haul = co_await leasing_.pop(ask, [&] {
    if (caller.connection().is_open()) polling_.insert(ask.patron.second);
    return caller.connection().is_open();
  });
  if (haul && haul->has_waited) caller.note_parked();
  if (haul && haul->entries.empty()) meter_.count_empty_pull();
  co_return haul;
}

/// If this fails, the leases expire, and each message that can be read comes again.
Task<void> PopRequests::send(const Caller& caller, const pop::Ask& ask, const pop::Haul& haul) {
  Semaphore::Permit reservation = co_await caller.connection().reserve_body_bytes(haul.bytes);
  if (caller.connection().is_aborted()) co_return;
  auto records = co_await log_.read(haul.entries);
  const auto sound = records ? check_and_relabel(*records, ask, haul) : pass_on(records);
  if (!sound) co_return caller.refuse(sound.error());
  caller.reply_with_body(describe(ask, haul), "FOUND", std::move(*records), std::move(reservation));
}

Result<void> PopRequests::check_and_relabel(Buffer& records, const pop::Ask& ask,
                                            const pop::Haul& haul) {
  const bool has_retries = std::ranges::any_of(haul.shares, &pop::Haul::Share::is_retry);
  Buffer relabelled;
  std::string_view rest = records.view();
  auto entry = haul.entries.begin();
  for (const pop::Haul::Share& share : haul.shares) {
    const pop::Lease& lease = share.lease;
    const std::size_t before = rest.size();
    for (const store::QueueOffset offset : lease.offsets) {
      const auto record = log_.check(rest, *entry);
      if (!record) return pass_on(record);
      if (record->queue_id != share.queue.index || record->queue_offset != offset) {
        return log_.damaged(*entry, "a record is not the one that its queue has there");
      }
      rest.remove_prefix(entry++->size);
      if (share.is_retry && ask.errand == Errand::take) {
        const protocol::PopReceipt receipt{
            lease.start, lease.pop_ms,  lease.invisible_ms, lease.revive_queue,
            1,           options_.name, share.queue.index,  offset};
        append_relabelled(relabelled, *record, ask.topic, receipt.text());
      } else if (has_retries) {
        relabelled.append(record->bytes);
      }
    }
    if (ask.errand == Errand::look) continue;
    meter_.count_pull(share.queue.topic, ask.group, std::ssize(lease.offsets),
                      static_cast<std::int64_t>(before - rest.size()));
  }
  if (has_retries) records = std::move(relabelled);
  return {};
}

Result<PopRequests::Claim> PopRequests::claim_from(protocol::AckRequest& request) {
  Claim claim{
      .key = {std::move(request.group), std::move(request.topic), {.index = request.queue_id}}};
  if (const auto located = leasing_.locate(claim.key); !located) return pass_on(located);
  const auto receipt = protocol::PopReceipt::parse(request.receipt);
  if (!receipt) return pass_on(receipt);
  // RocketMQ takes another message's receipt without complaint. No lease has the pop time 0.
  const bool is_its_own =
      receipt->broker_name == options_.name && receipt->queue_id == request.queue_id &&
      receipt->offset.value_or(request.offset) == request.offset &&
      (receipt->retry_mark != 0) == claim.key.topic.starts_with(protocol::retry_topic_prefix);
  claim.lease = {receipt->start,
                 is_its_own ? receipt->pop_time_ms : 0,
                 receipt->invisible_ms,
                 receipt->revive_queue,
                 {request.offset}};
  return claim;
}

}  // namespace ramjet::broker
