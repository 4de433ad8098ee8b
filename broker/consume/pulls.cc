#include "broker/consume/pulls.h"

#include <algorithm>

#include "runtime/log.h"

namespace ramjet::broker {
namespace {

using protocol::Caller;
using protocol::PullRequest;
using protocol::ResponseCode;

constexpr std::int64_t longest_wait_ms = 10min / 1ms;

thread_local log::Throttle read_warnings;

/// Clients read the remark too.
std::pair<ResponseCode, std::string_view> verdict_on(const Findings& findings,
                                                     store::QueueOffset asked) {
  switch (findings.status) {
    using enum Findings::Status;
    case found:
      return {ResponseCode::success, "FOUND"};
    case no_match:
      return {ResponseCode::pull_retry_immediately, "NO_MATCHED_MESSAGE"};
    case queue_is_empty:
      return {asked == 0 ? ResponseCode::pull_not_found : ResponseCode::pull_offset_moved,
              "NO_MESSAGE_IN_QUEUE"};
    case offset_too_small:
      return {ResponseCode::pull_offset_moved, "OFFSET_TOO_SMALL"};
    case offset_at_end:
      return {ResponseCode::pull_not_found, "OFFSET_OVERFLOW_ONE"};
    case offset_too_large:
      return {ResponseCode::pull_offset_moved, "OFFSET_OVERFLOW_BADLY"};
    case offset_reset:
      return {ResponseCode::pull_offset_moved, "OFFSET_RESET"};
    case offset_in_doubt:
      return {ResponseCode::pull_not_found, "OFFSET_FOUND_NULL"};
  }
}

/// Cuts the records off at the first that is damaged, and yields the offset to go on from. So a
/// consumer gets all before it and then stands, until someone decides what may be lost.
Result<store::QueueOffset> keep_sound_records(const store::LogReader& log, const PullRequest& pull,
                                              const Findings& findings, Buffer& records) {
  std::size_t sound_bytes = 0;
  for (std::size_t i = 0; i < findings.entries.size(); ++i) {
    const store::QueueEntry& entry = findings.entries[i];
    auto record = log.check(records.view().substr(sound_bytes), entry);
    if (record && (record->topic != pull.topic || record->queue_id != pull.queue_id ||
                   record->queue_offset != findings.offsets[i])) {
      record = log.damaged(entry, "a record is not the one that its queue has there");
    }
    if (!record && i == 0) return pass_on(record);
    if (!record) {
      records.truncate(sound_bytes);
      return findings.offsets[i];
    }
    sound_bytes += entry.size;
  }
  return findings.next_offset;
}

}  // namespace

void Pulls::register_with(protocol::Router& router) {
  router.add<PullRequest>(*this);
  router.add<PullRequest>(*this, protocol::RequestCode::lite_pull_message);
  router.on_close([this](protocol::ConnectionId closed) {
    if (polling_.erase(closed.serial) == 0) return;
    for (CoreId core = 0; core < core_count(); ++core) {
      post_to(core, [this, closed] { scanners_.local().dismiss(closed); });
    }
  });
}

Task<void> Pulls::handle(const Caller& caller, PullRequest pull) {
  if (options_.readable && catalog_.view().find_group(pull.group) == nullptr) {
    const auto created = co_await catalog_.ensure_group(pull.group);
    if (!created) co_return caller.refuse(created.error());
  }
  std::optional<PullPlan> planned = plan(caller, pull);
  if (!planned) co_return;
  Scan& scan = planned->scan;
  if ((pull.sys_flag & protocol::pull_flag::commit_offset) != 0) {
    offsets_.commit({pull.group, pull.topic, scan.queue}, pull.commit_offset);
  }
  allow_to_wait(scan, caller, pull);
  auto findings = co_await find(caller, pull, *planned);
  if (findings && findings->has_waited) caller.note_parked();

  // The store drops a topic's queues a moment before the catalog lets go of it.
  if (!findings || findings->status == Findings::Status::queue_is_empty) {
    const std::vector<store::TopicId> current = co_await store_.open_topics({pull.topic});
    if (current.front() != scan.queue.topic)
      co_return caller.refuse(no_such_topic(pull.topic).value());
  }

  // While it waited, its topic may have gone, or its permission, or the filter that it skipped by.
  const bool topic_is_gone = !catalog_.view().is_current(pull.topic, scan.queue.topic);
  if (topic_is_gone || (findings && findings->has_waited)) {
    const std::optional<PullPlan> again = plan(caller, pull);
    if (!again) co_return;
    if (topic_is_gone || again->scan.filter != scan.filter || again->sql != planned->sql) {
      findings = co_await find(caller, pull, *again);
    }
  }
  if (findings) co_return co_await answer(caller, pull, scan.queue, *findings);
  co_await answer_unreadable(caller, pull, scan.queue, pull.queue_offset, findings.error());
}

[[clang::coro_wrapper]] Task<Result<Findings>> Pulls::find(const Caller& caller,
                                                           const PullRequest& pull,
                                                           const PullPlan& planned) {
  if (planned.sql != nullptr) return find_by_sql(caller, pull, planned);
  return scanners_.call(owner_of(planned.scan.queue), &Scanner::scan, planned.scan);
}

/// A pull that has been parked goes back to the queue's core after arrivals that do not match.
Task<Result<Findings>> Pulls::find_by_sql(const Caller& caller, const PullRequest& pull,
                                          const PullPlan& planned) {
  using enum Findings::Status;
  Scan scan = Sieve::widened(planned.scan);
  for (bool has_waited = false;;) {
    auto findings = co_await scanners_.call(owner_of(scan.queue), &Scanner::scan, scan);
    if (findings && findings->status == found) {
      findings = co_await sieve_.sift(*planned.sql, planned.scan, std::move(*findings));
    }
    if (!findings || findings->status == offset_reset) co_return findings;
    has_waited |= findings->has_waited;

    // Nothing would dismiss it again once its connection has closed or its topic has gone.
    if (findings->status == no_match && has_waited && now() < *scan.deadline &&
        caller.connection().is_open() && catalog_.view().is_current(pull.topic, scan.queue.topic)) {
      scan.offset = findings->next_offset;
      continue;
    }
    if (findings->status == offset_at_end && scan.offset != pull.queue_offset)
      findings->status = no_match;
    findings->has_waited = has_waited;
    co_return findings;
  }
}

std::optional<PullPlan> Pulls::plan(const Caller& caller, const PullRequest& pull) {
  auto planned = plan_pull(options_, catalog_.view(), members_.view(), filters_,
                           caller.connection().id(), pull);
  if (planned) return std::move(*planned);
  const auto& [error, forbidden_type] = planned.error();
  caller.reply(protocol::PullResponse{.next_begin_offset = pull.queue_offset,
                                      .forbidden_type = forbidden_type},
               protocol::response_code_of(error), error.message);
  return std::nullopt;
}

void Pulls::allow_to_wait(Scan& scan, const Caller& caller, const PullRequest& pull) {
  const bool asks_to =
      (pull.sys_flag & protocol::pull_flag::may_suspend) != 0 && pull.suspend_timeout_ms > 0;
  // Nothing would dismiss the pull of a connection that has closed already.
  if (!asks_to || !caller.connection().is_open()) return;
  scan.deadline = now() + std::min(pull.suspend_timeout_ms, longest_wait_ms) * 1ms;
  polling_.insert(scan.connection.serial);
}

Task<void> Pulls::answer(const Caller& caller, const PullRequest& pull, store::QueueId queue,
                         Findings& findings) {
  const Topic* topic = catalog_.view().find_topic(pull.topic);
  const protocol::GroupConfig* group = catalog_.view().find_group(pull.group);
  protocol::PullResponse response{.next_begin_offset = findings.next_offset,
                                  .min_offset = findings.range.min,
                                  .max_offset = findings.range.max,
                                  .topic_sys_flag = topic != nullptr ? topic->config->sys_flag : 0,
                                  .group_sys_flag = group != nullptr ? group->sys_flag : 0};
  const auto [code, remark] = verdict_on(findings, pull.queue_offset);
  if (findings.entries.empty()) {
    meter_.count_empty_pull();
    co_return caller.reply(response, code, remark);
  }

  std::size_t bytes = 0;
  for (const store::QueueEntry& entry : findings.entries) bytes += entry.size;
  Semaphore::Permit reservation = co_await caller.connection().reserve_body_bytes(bytes);
  if (caller.connection().is_aborted()) co_return;
  auto records = co_await log_.read(findings.entries);
  if (!records && findings.entries.size() > 1) {
    // Those in front of an unreadable place are served one at a time.
    findings.entries.resize(1);
    findings.next_offset = findings.offsets[1];
    records = co_await log_.read(findings.entries);
  }
  const auto next_offset =
      records ? keep_sound_records(log_, pull, findings, *records) : pass_on(records);
  if (!next_offset) {
    co_return co_await answer_unreadable(caller, pull, queue, findings.offsets.front(),
                                         next_offset.error());
  }
  response.next_begin_offset = *next_offset;
  const auto sent = std::ranges::lower_bound(findings.offsets, *next_offset);
  meter_.count_pull(queue.topic, pull.group, sent - findings.offsets.begin(),
                    std::ssize(records->view()));
  caller.reply_with_body(response, remark, std::move(*records), std::move(reservation));
}

/// The next pull learns of an expiry, or has the queue mended.
Task<void> Pulls::answer_unreadable(const Caller& caller, const PullRequest& pull,
                                    store::QueueId queue, store::QueueOffset offset, Error cause) {
  const CoreId owner = owner_of(queue);
  if (co_await call_on(owner, store_.queues(owner), &store::QueueShard::is_entry_to_blame, queue,
                       offset)) {
    const auto [min, max] = co_await store_.range_of(queue);
    const protocol::PullResponse response{
        .next_begin_offset = pull.queue_offset, .min_offset = min, .max_offset = max};
    co_return caller.reply(response, ResponseCode::pull_retry_immediately, "MESSAGE_WAS_REMOVING");
  }
  read_warnings.warn("cannot read queue {} of topic {}: {}", pull.queue_id, pull.topic,
                     cause.message);
  caller.refuse(cause);
}

}  // namespace ramjet::broker
