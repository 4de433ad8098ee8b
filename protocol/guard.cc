#include "protocol/guard.h"

#include "protocol/text.h"
#include "runtime/log.h"

namespace ramjet::protocol {
namespace {

void log_refusal(const Attempt& attempt, std::string_view cause) {
  thread_local log::Throttle refusals;
  refusals.warn("refused {} to user {} at {}: {}", attempt.errand, excerpt(attempt.user),
                attempt.client.endpoint().text(), cause);
}

}  // namespace

Failure Attempt::refuse(std::string_view cause) const {
  log_refusal(*this, cause);
  return fail(ResponseCode::no_permission, "user {} is refused: {}", excerpt(user), cause);
}

Failure Attempt::refuse_stranger(bool user_exists) const {
  if (user.empty()) {
    log_refusal(*this, "it has no credentials");
    return fail(ResponseCode::no_permission, "access control is on, and the request is not signed");
  }
  log_refusal(*this, user_exists ? "the secret is wrong" : "there is no such user");
  return fail(ResponseCode::no_permission, "user {} does not exist, or has another secret",
              excerpt(user));
}

}  // namespace ramjet::protocol
