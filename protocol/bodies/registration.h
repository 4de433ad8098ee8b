#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "protocol/bodies/catalog.h"
#include "runtime/result.h"
#include "runtime/units.h"

// The body of RegisterBrokerRequest: all or some of a broker's topics. Its filter servers, which
// RocketMQ no longer has, and its static-topic mappings are written empty and not read.

namespace ramjet::protocol {

inline constexpr std::size_t max_inflated_registration_bytes = 32_MiB;
inline constexpr std::size_t max_compressed_registration_topics = 500'000;

/// The compressed form carries only a topic's name, queue counts, permission and filter type.
/// It could carry attributes, but no name server uses them and those of 4.9 choke on them.
std::string encode_registration(const TopicTable& table, bool compressed);

/// Fails with invalid_parameter.
Result<TopicTable> parse_registration(std::string_view body, bool compressed);

}  // namespace ramjet::protocol
