#pragma once

#include <map>
#include <string>
#include <string_view>

#include "runtime/result.h"

namespace ramjet::broker {

using Attributes = std::map<std::string, std::string>;

/// Applies changes such as "+message.type=FIFO,-reserve.time". Refuses by name the kinds of topic
/// that Ramjet cannot serve.
Result<Attributes> change_attributes(Attributes attributes, std::string_view changes);

}  // namespace ramjet::broker
