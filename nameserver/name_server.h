#pragma once

#include <memory>

#include "nameserver/options.h"
#include "protocol/tunable.h"
#include "runtime/endpoint.h"
#include "runtime/result.h"
#include "runtime/task.h"

namespace ramjet::nameserver {

/// Tells clients which brokers have which topics. It, its connections and its state live on core 0.
/// After start() succeeds, await stop() before destroying it.
class NameServer {
 public:
  /// Both must outlive it. Without `tunable`, requests about its configuration are refused.
  explicit NameServer(const Options& options, protocol::Tunable* tunable = nullptr);
  ~NameServer();

  /// Loads the key-value settings, then opens the port. Call it once.
  Task<Result<void>> start();

  /// Closes the port, answers the requests that it has read, and closes every connection.
  Task<void> stop();

  /// Where it listens. Once it has started, the port is the real one even if 0 was asked for.
  Endpoint address() const { return address_; }

 private:
  struct Parts;

  Endpoint address_;
  std::unique_ptr<Parts> parts_;
};

}  // namespace ramjet::nameserver
