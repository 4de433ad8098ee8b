#pragma once

#include <string>

#include "config/keys.h"

// Between the values of our keys and those of RocketMQ's properties.

namespace ramjet::config {

/// RocketMQ's value as our key's text. `present` is the key's text so far.
Result<std::string> translate(const Property& property, const std::string& value,
                              const std::string& present);

/// The key's value as RocketMQ would show it. `present` is what other keys have made of the
/// property so far, or empty.
std::string translate_back(const Key& key, const Property& property, const std::string& present);

}  // namespace ramjet::config
