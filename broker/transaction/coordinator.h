#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>

#include "broker/append/half_quota.h"
#include "broker/catalog/catalog.h"
#include "broker/members/producers.h"
#include "broker/role/copyable.h"
#include "broker/transaction/checker.h"
#include "broker/transaction/open_halves.h"
#include "protocol/messages/transaction.h"
#include "protocol/server.h"
#include "runtime/lazy_saver.h"

namespace ramjet::broker {

/// Ends transactions, and has those that stay open checked. All answers pass through it
/// in batches, one batch at a time, so the first final answer wins. On a replica it only keeps
/// track of them. It is for the catalog's core.
class Coordinator final : public Copyable, private LazySaver {
 public:
  Coordinator(const Options& options, protocol::Host store_host, Catalog& catalog,
              store::Store& store, Producers& producers, protocol::Server& server,
              PerCore<HalfQuota>& quotas);

  /// Await start() once the catalog is loaded, and stop() at the end whatever start() yielded.
  Task<Result<void>> start();
  Task<Result<void>> stop();

  /// Await it once the store and the catalog lead. Requests may follow at once.
  Task<Result<void>> lead();

  Task<Result<void>> fetch(const Source& master) override;
  Task<Result<void>> adopt() override;

  /// Only on a master, like resume(). The answer must be a final one. Resumes once it is in the
  /// log.
  Task<Result<void>> end(const protocol::EndTransactionRequest* request,
                         protocol::SharedClearance clearance);

  /// A repeated call succeeds, and changes nothing.
  Task<Result<void>> resume(const protocol::RecordView* set_aside);

  /// On success no open half lies below `start` in the log, even after a power cut. One call at a
  /// time, between start() and stop().
  Task<Result<void>> let_go_below(store::LogOffset start);
  /// Makes that call fail soon, so that a stop need not wait for it.
  void end_letting_go() { may_let_go_ = false; }

  struct Verdicts {
    std::int64_t commits = 0;
    std::int64_t rollbacks = 0;
  };
  /// By topic, since the start.
  const std::map<std::string, Verdicts>& verdicts() const { return verdicts_; }
  std::size_t open_count() const { return halves_.table().size(); }

 private:
  struct Ending {
    const protocol::EndTransactionRequest& request;
    protocol::SharedClearance clearance;
    Result<void> outcome;
    Condition settled;
    /// Of its half, once that has been read.
    std::string topic{};
  };

  Task<void> run();
  Task<void> wait_for_work();
  Task<void> wait_for_news();
  Task<Result<void>> step();
  Task<Result<void>> work(std::size_t answers);
  Task<Result<bool>> let_go_of_some(store::LogOffset start);
  Task<Result<void>> save() override;
  void publish_quota();

  Task<void> settle_endings(std::size_t count);
  void count_verdict(const Ending& ending);
  Result<void> admit(const protocol::EndTransactionRequest& request,
                     const protocol::RecordView& half);

  const Options& options_;
  Catalog& catalog_;
  store::Store& store_;
  PerCore<HalfQuota>& quotas_;
  OpenHalves halves_;
  Checker checker_;
  bool is_master_;
  /// The master's place in the halves, by RocketMQ's reckoning.
  store::QueueOffset fetched_ = 0;

  std::deque<Ending*> endings_;
  std::map<std::string, Verdicts> verdicts_;
  bool may_have_news_ = true;
  bool is_quota_exhausted_ = false;

  /// When to store the op records that are owed, if any are.
  std::optional<Instant> next_ops_;

  bool may_let_go_ = true;

  /// Held during a step, so that a save sees none half done.
  Semaphore stepping_{1};
  Condition has_work_;
  Cancellation stopping_;
  Gate running_;
};

}  // namespace ramjet::broker
