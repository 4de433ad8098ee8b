#pragma once

#include <functional>
#include <memory>

#include "broker/options.h"
#include "runtime/result.h"
#include "runtime/task.h"

namespace ramjet::broker {

/// A broker on all of the runtime's cores. Core 0 owns it. Await stop() before destroying it.
class Broker {
 public:
  /// Opens the store, then the ports, and gives the name servers a moment to take its routes.
  /// `on_failure` runs on core 0 if the store can no longer be written; stop() then gives the
  /// cause.
  static Task<Result<std::unique_ptr<Broker>>> start(Options options,
                                                     std::function<void()> on_failure);
  ~Broker();

  /// Unregisters, answers parked requests, drains and syncs.
  Task<Result<void>> stop();

  /// What clients are told.
  const Endpoint& advertised() const;

 private:
  struct Parts;

  explicit Broker(std::unique_ptr<Parts> parts);

  std::unique_ptr<Parts> parts_;
};

}  // namespace ramjet::broker
