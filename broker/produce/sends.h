#pragma once

#include <absl/container/inlined_vector.h>

#include <string>

#include "broker/append/appender.h"
#include "broker/append/budget.h"
#include "broker/append/record_starter.h"
#include "broker/append/unique_keys.h"
#include "broker/catalog/catalog.h"
#include "broker/options.h"
#include "broker/produce/auto_creation.h"
#include "broker/produce/holding.h"
#include "broker/produce/retries.h"
#include "broker/role/standing.h"
#include "protocol/messages/send.h"
#include "protocol/router.h"

namespace ramjet::broker {

/// Serves one core's sends. The common one is checked and encoded straight from its frame into the
/// turn's batch, with no allocation and no coroutine. Await drain() at the end.
class Sends final : public protocol::FrameHandler {
 public:
  Sends(const Options& options, const Standing& standing, protocol::Host store_host,
        Catalog& catalog, store::Store& store, Retries& retries, const HalfQuota& half_quota,
        Meter& meter, CoreId core);

  void register_with(protocol::Router& router);

  std::optional<Task<void>> serve(protocol::Caller caller, const protocol::Frame& frame) override;

  Task<void> drain() {
    co_await auto_creation_.drain();
    co_await appender_.drain();
  }

  void add_to(Pressure* sum) const {
    budget_.add_to(*sum);
    sum->failed += failed_;
  }

 private:
  /// What the reply says, besides the offsets.
  struct Acknowledgement {
    std::int32_t queue_id = 0;
    absl::InlinedVector<char, 64> unique_key;
    std::string recall_handle;
  };
  struct Receipt {
    protocol::Caller caller;
    std::size_t budget_bytes = 0;
    Acknowledgement acknowledgement;
  };
  friend Appender<Sends, Receipt>;

  /// A dead letter is stored at once, whatever its properties ask for.
  enum class Kind : std::uint8_t { as_asked, dead_letter };

  Task<void> serve_slowly(protocol::Caller caller, protocol::SendRequest send);
  Task<Result<std::string>> redirect_retry(const protocol::SendRequest& send);
  Task<Result<const Topic*>> prepare_for(protocol::ConnectionId sender,
                                         const protocol::SendRequest& send);

  void accept(protocol::Caller caller, const protocol::SendRequest& send, const Topic& topic,
              Kind kind);
  Result<void> check(const protocol::SendRequest& send, const Topic& topic) const;

  // Each takes the caller only if it succeeds.
  Result<void> append_single(protocol::Caller& caller, const protocol::SendRequest& send,
                             const Topic& topic, protocol::NewRecord record, Kind kind);
  Result<void> append_batch(protocol::Caller& caller, const protocol::SendRequest& send,
                            const Topic& topic, protocol::NewRecord record);
  Result<void> append_changed(protocol::Caller& caller, const protocol::SendRequest& send,
                              Draft message, const Inspection& asked, Kind kind);
  store::AppendBatch& begin_run(protocol::Caller& caller, store::QueueId queue, std::size_t bytes,
                                Acknowledgement acknowledgement);

  void settle(const Receipt& receipt, const store::AppendBatch& batch,
              const store::AppendBatch::Run& run);

  const Options& options_;
  const Standing& standing_;
  const protocol::Host store_host_;
  const std::string added_properties_;
  const store::Layout& layout_;
  const CatalogView& view_;
  AutoCreation auto_creation_;
  Retries& retries_;
  Meter& meter_;
  Holding holding_;
  Budget budget_;
  Appender<Sends, Receipt> appender_;
  UniqueKeys unique_keys_;
  RecordStarter records_{store_host_};
  std::int64_t failed_ = 0;
  Buffer message_ids_;
};

}  // namespace ramjet::broker
