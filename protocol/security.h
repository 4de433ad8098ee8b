#pragma once

#include <memory>
#include <string>
#include <vector>

#include "runtime/network.h"

namespace ramjet {
class Tls;
}

namespace ramjet::protocol {

struct Credentials {
  std::string user = "admin";
  /// Empty if there are none.
  std::string secret;
};

/// How a process secures the connections that it opens and those that it accepts.
struct Security {
  /// It signs its own requests to servers with them.
  Credentials credentials;
  /// Without it, all connections are plain.
  std::shared_ptr<Tls> tls;
  /// Who may start a connection with a PROXY header.
  std::vector<Network> trusted_proxies;
};

}  // namespace ramjet::protocol
