#pragma once

#include <memory>
#include <string_view>

#include "protocol/frame.h"
#include "runtime/socket_address.h"

namespace ramjet::protocol {

struct RecordView;

/// What is left to check of a request that leads to a stored record, whose topic it does not name.
/// Any core may use it.
class Clearance {
 public:
  virtual ~Clearance() = default;

  /// Fails with no_permission.
  virtual Result<void> check(const RecordView& record) const = 0;
};

/// Null if nothing is left to check.
using SharedClearance = std::shared_ptr<const Clearance>;

inline Result<void> check(const SharedClearance& clearance, const RecordView& record) {
  return clearance ? clearance->check(record) : Result<void>();
}

/// Sees each request before any handler does.
class Guard {
 public:
  virtual Result<SharedClearance> admit(const Frame& request, const SocketAddress& client) = 0;

 protected:
  ~Guard() = default;
};

/// Who is asking, as far as a request tells, and for what.
struct Attempt {
  std::string_view user;
  const SocketAddress& client;
  /// Such as "send_message".
  std::string_view errand;

  /// Logs the refusal, unless this core has just logged one.
  Failure refuse(std::string_view cause) const;
  /// The same, but it does not tell the client which users exist.
  Failure refuse_stranger(bool user_exists) const;
};

}  // namespace ramjet::protocol
