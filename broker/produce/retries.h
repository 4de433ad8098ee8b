#pragma once

#include <string>

#include "broker/catalog/catalog.h"
#include "broker/members/lock_holders.h"
#include "broker/role/standing.h"
#include "broker/traffic/meter.h"
#include "protocol/messages/retry.h"
#include "protocol/messages/send.h"
#include "protocol/router.h"
#include "store/store.h"

namespace ramjet::broker {

/// Decides where a message goes that a consumer has failed on: to its group's retry topic after a
/// delay, or to the group's dead letters. For all cores.
class Retries {
 public:
  Retries(const Options& options, const Standing& standing, protocol::Host store_host,
          Catalog& catalog, store::Store& store, LockHolders& lock_holders, PerCore<Meter>& meters)
      : options_(options),
        standing_(standing),
        store_host_(store_host),
        catalog_(catalog),
        store_(store),
        lock_holders_(lock_holders),
        meters_(meters) {}

  void register_with(protocol::Router& router) { router.add<protocol::SendBackRequest>(*this); }

  Task<Result<void>> handle(const protocol::Caller& caller, protocol::SendBackRequest request);

  /// Ordered consumers, and those whose send-back failed, send to the retry topic themselves.
  /// Yields the dead-letter topic if such a send belongs there instead, and else "".
  Task<Result<std::string>> dead_letter_topic_for(const protocol::SendRequest& send);

 private:
  Task<Result<protocol::GroupConfig>> group_named(std::string name);
  Task<Result<Topic>> writable_topic(std::string name, std::int32_t queues);

  const Options& options_;
  const Standing& standing_;
  const protocol::Host store_host_;
  Catalog& catalog_;
  store::Store& store_;
  LockHolders& lock_holders_;
  PerCore<Meter>& meters_;
};

}  // namespace ramjet::broker
