#pragma once

#include <string>

#include "tests/broker/node.h"

namespace ramjet::test {

/// A certificate authority, whose files `openssl` makes in a directory of their own.
class Authority {
 public:
  Authority();

  struct Issued {
    std::string certificate;
    std::string key;
  };

  /// `names` are such as "IP:127.0.0.1,DNS:localhost".
  Issued issue(const std::string& names = "IP:127.0.0.1");

  /// For a server that takes only TLS, with a new certificate, and trusts this authority.
  Settings enforcing();

  const ScratchDirectory directory;
  const std::string file = directory / "authority.pem";

 private:
  int issued_ = 0;
};

}  // namespace ramjet::test
