#pragma once

#include <string>
#include <vector>

#include "cli/command.h"
#include "protocol/security.h"
#include "runtime/tls_options.h"

namespace ramjet::cli {

/// How a command proves itself to servers, and they to it. Each flag has a variable of the
/// environment behind it; a secret is never an argument, which others could see.
class SecurityFlags {
 public:
  void add_to(std::vector<Flag>& flags);

  /// Reads the files and the environment.
  Result<protocol::Security> resolve() const;

 private:
  std::string user_;
  std::string secret_file_;
  TlsOptions tls_{.mode = TlsMode::disabled};
};

/// From the file if one is named, or else from the variable. Empty if there is neither.
Result<std::string> find_secret(const std::string& file, const char* variable);

}  // namespace ramjet::cli
