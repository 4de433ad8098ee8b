#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "protocol/record.h"
#include "store/ids.h"

// What a record can be found by: its UNIQ_KEY, each word of its KEYS, and its tag.

namespace ramjet::store::index {

enum class KeyKind : std::uint8_t { key, tag };

/// What an entry is made from.
struct HashedKey {
  std::uint32_t hash = 0;
  LogOffset log_offset = 0;
  std::int64_t store_time_ms = 0;
};

/// RocketMQ's hash of "topic#key" or "topic#T#tag".
std::uint32_t hash_of(std::string_view topic, KeyKind kind, std::string_view key);

/// The values of UNIQ_KEY, KEYS and TAGS. Each may be empty.
struct KeyProperties {
  static KeyProperties in(std::string_view properties);

  std::string_view unique_key;
  std::string_view words;
  std::string_view tag;
};

/// Both append the record's keys, in RocketMQ's order. The first copies all but the hash from
/// `place`.
void add_keys_of(const protocol::NewRecord& record, const KeyProperties& properties,
                 HashedKey place, std::vector<HashedKey>& keys);
void add_keys_of(const protocol::RecordView& record, std::vector<HashedKey>& keys);

bool has_key(const protocol::RecordView& record, KeyKind kind, std::string_view key);

}  // namespace ramjet::store::index
