#pragma once

#include <optional>

#include "broker/members/producers.h"
#include "broker/options.h"
#include "broker/transaction/open_halves.h"
#include "protocol/server.h"
#include "runtime/log.h"

namespace ramjet::broker {

/// Asks producers about the transactions that stay open, and sets aside those that it has asked
/// about too often. A round goes through the open halves in log order, a step at a time.
class Checker {
 public:
  Checker(const Options& options, protocol::Host store_host, const CatalogView& catalog,
          OpenHalves& halves, Producers& producers, protocol::Server& server)
      : options_(options),
        store_host_(store_host),
        catalog_(catalog),
        halves_(halves),
        producers_(producers),
        server_(server) {}

  /// Nothing between the end of a round and the planning of the next.
  std::optional<Instant> next_step() const { return next_step_; }

  /// Does nothing if one is planned or under way, or no half is open.
  void plan_round();

  /// Takes one step. No other task of the halves may be under way.
  Task<Result<void>> check_some();

 private:
  void ask_producer(const protocol::RecordView& half, std::int32_t checks);

  const Options& options_;
  const protocol::Host store_host_;
  const CatalogView& catalog_;
  OpenHalves& halves_;
  Producers& producers_;
  protocol::Server& server_;

  std::optional<Instant> next_step_;
  /// The round goes on from this half.
  store::LogOffset cursor_ = 0;
  log::Throttle warnings_;
};

}  // namespace ramjet::broker
