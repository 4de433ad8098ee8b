#pragma once

#include "broker/options.h"
#include "protocol/record.h"
#include "runtime/task.h"

namespace ramjet::broker {

/// Where clients are told that this broker is.
struct Identity {
  /// In routes. It may be a name, and need not be this machine's.
  Endpoint advertised;
  /// In records and message ids, which have room only for an IPv4 address.
  protocol::Host store_host;
};

Task<Identity> find_identity(const Options& options);

}  // namespace ramjet::broker
