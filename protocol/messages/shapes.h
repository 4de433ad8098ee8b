#pragma once

#include <string>

#include "protocol/codes.h"
#include "protocol/fields.h"

// The shapes that many requests share: a code and a response, with or without a body.

namespace ramjet::protocol {

template <RequestCode its_code, typename ItsResponse = BodyResponse>
struct BareRequest {
  static constexpr RequestCode code = its_code;
  using Response = ItsResponse;
};

template <RequestCode its_code>
struct BodyRequest : BareRequest<its_code, Empty> {
  std::string body;
};

}  // namespace ramjet::protocol
