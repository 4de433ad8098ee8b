#pragma once

#include <functional>
#include <memory>

#include "broker/options.h"
#include "protocol/tunable.h"
#include "runtime/exposition.h"
#include "runtime/gate.h"
#include "runtime/http.h"
#include "runtime/result.h"
#include "runtime/semaphore.h"

namespace ramjet::broker {

/// A broker on all of the runtime's cores. Core 0 owns it. Await stop() before destroying it.
class Broker {
 public:
  /// Opens the store, then the ports, and gives the name servers a moment to take its routes.
  /// `on_failure` runs on core 0 if the store can no longer be written, or a deposed master cannot
  /// start again; stop() then gives the cause.
  /// `tunable` changes `options` on request, and both must outlive the broker.
  static Task<Result<std::unique_ptr<Broker>>> start(Options& options, protocol::Tunable& tunable,
                                                     std::function<void()> on_failure);
  ~Broker();

  /// Unregisters, answers parked requests, drains and syncs.
  Task<Result<void>> stop();

  /// What clients are told.
  const Endpoint& advertised() const { return advertised_; }

  // For the HTTP port. stop() waits for those that are under way.

  Task<Result<void>> check_readiness();
  /// Writes none while the broker starts over.
  Task<void> write_metrics(Exposition& out);
  /// With access control on: the answer to a visitor who may not see the console.
  std::optional<http::Response> turn_away(const http::Request& visitor);
  /// The console's API.
  Task<http::Response> answer(const http::Request& request);

 private:
  struct Parts;

  Broker(const Options& options, protocol::Tunable& tunable, std::function<void()> on_failure);

  Task<Result<void>> open();
  Task<Result<void>> close();

  /// A master that is deposed has no state that a replica could use, so it builds it all anew.
  void start_over();
  Task<void> restart();

  const Options& options_;
  protocol::Tunable& tunable_;
  const std::function<void()> on_failure_;
  Endpoint advertised_;
  /// Null between close() and open().
  std::unique_ptr<Parts> parts_;

  Semaphore changing_{1};
  bool is_open_ = false;
  bool is_due_to_restart_ = false;
  bool is_stopping_ = false;
  Result<void> last_restart_;
  Gate restarting_;
};

}  // namespace ramjet::broker
