#pragma once

#include "protocol/guard.h"
#include "protocol/security.h"

namespace ramjet::nameserver {

/// Leaves look-ups open, and has every other request signed with the name server's own credentials.
class Gatekeeper final : public protocol::Guard {
 public:
  explicit Gatekeeper(const protocol::Credentials& credentials) : credentials_(credentials) {}

  Result<protocol::SharedClearance> admit(const protocol::Frame& request,
                                          const SocketAddress& client) override;

 private:
  const protocol::Credentials& credentials_;
};

}  // namespace ramjet::nameserver
