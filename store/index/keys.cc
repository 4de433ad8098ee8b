#include "store/index/keys.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "protocol/properties.h"
#include "protocol/tags.h"
#include "store/holding.h"

namespace ramjet::store::index {
namespace {

/// Java's String.hashCode of a text that comes in pieces, if it is all ASCII.
class AsciiHash {
 public:
  AsciiHash followed_by(std::string_view text) const {
    AsciiHash next = *this;
    for (; text.size() >= sizeof(std::uint64_t); text.remove_prefix(sizeof(std::uint64_t))) {
      std::uint64_t word = 0;
      std::memcpy(&word, text.data(), sizeof word);
      next.add_eight(word);
    }
    for (const unsigned char byte : text) {
      next.bits_seen_ |= byte;
      next.value_ = 31 * next.value_ + byte;
    }
    return next;
  }

  bool is_valid() const { return (bits_seen_ & 0x8080'8080'8080'8080) == 0; }
  std::uint32_t value() const { return value_; }

 private:
  /// Joins neighbours side by side in one register: bytes into pairs, and pairs into fours.
  void add_eight(std::uint64_t word) {
    constexpr std::uint64_t even_bytes = 0x00FF'00FF'00FF'00FF;
    constexpr std::uint64_t even_pairs = 0x0000'FFFF'0000'FFFF;
    constexpr std::uint32_t pair_weight = 31 * 31;
    constexpr std::uint32_t four_weight = pair_weight * pair_weight;
    const std::uint64_t pairs = (word & even_bytes) * 31 + (word >> 8U & even_bytes);
    const std::uint64_t fours = (pairs & even_pairs) * pair_weight + (pairs >> 16U & even_pairs);
    value_ = (value_ * four_weight + static_cast<std::uint32_t>(fours)) * four_weight +
             static_cast<std::uint32_t>(fours >> 32U);
    bits_seen_ |= word;
  }

  std::uint32_t value_ = 0;
  std::uint64_t bits_seen_ = 0;
};

class KeyHasher {
 public:
  explicit KeyHasher(std::string_view topic)
      : topic_(topic), topic_hash_(AsciiHash().followed_by(topic)) {}

  std::uint32_t operator()(KeyKind kind, std::string_view key) const {
    const std::string_view joint = kind == KeyKind::tag ? "#T#" : "#";
    const AsciiHash ascii = topic_hash_.followed_by(joint).followed_by(key);
    const std::uint32_t hash = ascii.is_valid()
                                   ? ascii.value()
                                   : protocol::java_hash(fmt::format("{}{}{}", topic_, joint, key));
    // The absolute value, or 0 for the one number that has none.
    return (static_cast<std::int32_t>(hash) < 0 ? -hash : hash) & 0x7FFF'FFFFU;
  }

 private:
  std::string_view topic_;
  AsciiHash topic_hash_;
};

/// Nobody looks these up, and there can be one for each message.
bool is_bookkeeping(std::string_view topic) {
  return topic.starts_with("rmq_sys_ramjet_") || topic == op_topic;
}

template <typename Visit>
void visit_keys(KeyProperties properties, Visit visit) {
  auto& [unique_key, words, tag] = properties;
  if (!unique_key.empty()) visit(KeyKind::key, unique_key);
  while (!words.empty()) {
    const std::string_view word = words.substr(0, words.find(' '));
    if (!word.empty()) visit(KeyKind::key, word);
    words.remove_prefix(std::min(word.size() + 1, words.size()));
  }
  if (!tag.empty()) visit(KeyKind::tag, tag);
}

template <typename Record>
void add_keys(const Record& record, const KeyProperties& properties, HashedKey place,
              std::vector<HashedKey>& keys) {
  namespace flag = protocol::sys_flag;
  // Fillers are marked so too.
  if ((record.sys_flag & flag::transaction_mask) == flag::transaction_rollback) return;
  if (is_bookkeeping(record.topic)) return;
  const KeyHasher hash(record.topic);
  visit_keys(properties, [&](KeyKind kind, std::string_view key) {
    place.hash = hash(kind, key);
    keys.push_back(place);
  });
}

}  // namespace

KeyProperties KeyProperties::in(std::string_view properties) {
  KeyProperties found;
  for (const auto [name, value] : protocol::Properties(properties)) {
    if (name == protocol::property::unique_key) found.unique_key = value;
    if (name == protocol::property::keys) found.words = value;
    if (name == protocol::property::tags) found.tag = value;
  }
  return found;
}

std::uint32_t hash_of(std::string_view topic, KeyKind kind, std::string_view key) {
  return KeyHasher(topic)(kind, key);
}

void add_keys_of(const protocol::NewRecord& record, const KeyProperties& properties,
                 HashedKey place, std::vector<HashedKey>& keys) {
  add_keys(record, properties, place, keys);
}

void add_keys_of(const protocol::RecordView& record, std::vector<HashedKey>& keys) {
  add_keys(record, KeyProperties::in(record.properties),
           {.log_offset = record.log_offset, .store_time_ms = record.store_time_ms}, keys);
}

bool has_key(const protocol::RecordView& record, KeyKind kind, std::string_view key) {
  bool found = false;
  visit_keys(KeyProperties::in(record.properties), [&](KeyKind its_kind, std::string_view its_key) {
    found = found || (its_kind == kind && its_key == key);
  });
  return found;
}

}  // namespace ramjet::store::index
