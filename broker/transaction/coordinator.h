#pragma once

#include <deque>
#include <optional>

#include "broker/append/half_quota.h"
#include "broker/catalog/catalog.h"
#include "broker/members/producers.h"
#include "broker/transaction/open_halves.h"
#include "protocol/messages/transaction.h"
#include "protocol/server.h"
#include "runtime/lazy_saver.h"

namespace ramjet::broker {

/// Ends transactions, and asks producers about those that stay open. All answers pass through it
/// in batches, one batch at a time, so the first final answer wins. It is for the catalog's core.
class Coordinator final : private LazySaver {
 public:
  Coordinator(const Options& options, protocol::Host store_host, Catalog& catalog,
              store::Store& store, Producers& producers, protocol::Server& server,
              PerCore<HalfQuota>& quotas);

  /// Await start() once the catalog is loaded, and stop() at the end whatever start() yielded.
  Task<Result<void>> start();
  Task<Result<void>> stop();

  /// The answer must be a final one. Resumes once it is in the log.
  Task<Result<void>> end(const protocol::EndTransactionRequest* request);

  /// A repeated call succeeds, and changes nothing.
  Task<Result<void>> resume(const protocol::RecordView* set_aside);

  /// On success no open half lies below `start` in the log, even after a power cut. One call at a
  /// time, between start() and stop().
  Task<Result<void>> let_go_below(store::LogOffset start);
  /// Makes that call fail soon, so that a stop need not wait for it.
  void end_letting_go() { may_let_go_ = false; }

 private:
  struct Ending {
    const protocol::EndTransactionRequest& request;
    Result<void> outcome;
    Condition settled;
  };

  Task<void> run();
  Task<Result<void>> step();
  Task<Result<void>> save() override;
  void publish_quota();

  Task<void> settle_endings(std::size_t count);
  Result<void> admit(const protocol::EndTransactionRequest& request,
                     const protocol::RecordView& half);

  Task<Result<void>> check_some();
  void ask_producer(const protocol::RecordView& half, std::int32_t checks);

  const Options& options_;
  const protocol::Host store_host_;
  Catalog& catalog_;
  store::Store& store_;
  Producers& producers_;
  protocol::Server& server_;
  PerCore<HalfQuota>& quotas_;
  OpenHalves halves_;

  std::deque<Ending*> endings_;
  bool may_have_new_halves_ = true;
  bool is_quota_exhausted_ = false;

  /// When to go on with the round of checks, and from which half. Nothing while none is open.
  std::optional<Instant> next_check_;
  store::LogOffset check_cursor_ = 0;

  bool may_let_go_ = true;

  /// Held during a step, so that a save sees none half done.
  Semaphore stepping_{1};
  Condition has_work_;
  Cancellation stopping_;
  Gate running_;
};

}  // namespace ramjet::broker
