#pragma once

#include "protocol/connection.h"

namespace ramjet::broker {

/// The master that a replica copies from.
struct Source {
  static constexpr Duration call_timeout = 10s;

  /// To its client port.
  protocol::Connection& connection;
  /// Else RocketMQ, whose log tells less.
  bool is_ramjet = false;
  /// No round has been finished on this connection.
  bool is_new = true;
};

/// State that a replica cannot get from the log alone, and so asks its master for, about once a
/// second. It is for the catalog's core. A round fetches all of them, waits until the log here has
/// confirmed all that the master's had by then, and has each adopt, in a fixed order. A round may
/// be given up at any point. None is under way or begins once the broker leads.
class Copyable {
 public:
  /// May add handlers for the master's own requests, on each new connection.
  virtual void serve_master_with(protocol::Router& /*router*/) {}

  /// Keeps the answer aside, in place of any earlier one.
  virtual Task<Result<void>> fetch(const Source& master) = 0;
  virtual Task<Result<void>> adopt() = 0;

 protected:
  ~Copyable() = default;
};

}  // namespace ramjet::broker
