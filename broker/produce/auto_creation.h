#pragma once

#include "broker/catalog/view.h"
#include "protocol/messages/send.h"

namespace ramjet::broker {

/// The topic to create for a send that names an unknown one, or why there is to be none.
Result<protocol::TopicConfig> topic_to_create(const CatalogView& catalog,
                                              const protocol::SendRequest& send);

Failure topic_is_internal(std::string_view name);

}  // namespace ramjet::broker
