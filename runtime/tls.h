#pragma once

#include <memory>
#include <string>
#include <vector>

#include "runtime/condition.h"
#include "runtime/socket.h"
#include "runtime/tls_options.h"

namespace ramjet {

/// A process's certificate, and whom it trusts. Any core may use it. Besides those that an
/// authority vouches for, it trusts a peer that has its own certificate and key.
class Tls {
 public:
  /// What a client that speaks TLS starts with.
  static constexpr char first_byte = 0x16;

  /// It blocks. Every error names the file.
  static Result<std::shared_ptr<Tls>> load(TlsOptions options);

  const TlsOptions& options() const { return options_; }

  // Both shake hands for as long as the peer takes; shut the socket down to end that.

  Task<Result<void>> accept(Socket& socket) const;
  /// The server's certificate must be for `host`, a name or an address.
  Task<Result<void>> connect(Socket& socket, const std::string& host) const;

  /// Until `stopping`, has new connections use the files as they are then. Files that make no sense
  /// get a warning, and change nothing.
  Task<void> keep_reloading(Cancellation& stopping);

 private:
  struct Files;
  struct Contexts;

  explicit Tls(TlsOptions options) : options_(std::move(options)) {}

  static Result<Files> read_files(const TlsOptions& options);

  const TlsOptions options_;
  std::vector<std::shared_ptr<const Contexts>> by_core_;
};

}  // namespace ramjet
