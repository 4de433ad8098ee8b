#pragma once

#include <string_view>

#include "protocol/codes.h"

namespace ramjet::broker {

/// With this code, producers try another broker.
inline Failure replica_takes_no(std::string_view what) {
  return fail(protocol::ResponseCode::service_not_available,
              "this broker is a replica, and takes no {}: ask its master", what);
}

}  // namespace ramjet::broker
