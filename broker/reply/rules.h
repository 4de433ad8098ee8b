#pragma once

#include "broker/catalog/view.h"
#include "broker/options.h"
#include "protocol/messages/send.h"

namespace ramjet::broker {

/// Holds a reply to the rules of a single, plain send, and yields the properties that it keeps.
Result<std::string> check_reply(const Options& options, const protocol::SendRequest& reply,
                                const Topic& topic);

}  // namespace ramjet::broker
