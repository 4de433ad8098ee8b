#pragma once

#include <absl/container/inlined_vector.h>

#include <algorithm>
#include <cstdint>
#include <string_view>

#include "runtime/result.h"

namespace ramjet::protocol {

/// Java's String.hashCode of UTF-8 text, which is over its UTF-16 units.
std::int32_t java_hash(std::string_view text);

/// What a ConsumeQueue entry holds for a message with this tag; 0 for none.
inline std::int64_t tag_code(std::string_view tag) { return java_hash(tag); }

/// The tags in an expression such as "a || b", as views of it. None for "*".
absl::InlinedVector<std::string_view, 6> split_tags(std::string_view expression);

/// Chooses messages by tag code. Codes can collide, so clients compare the text again.
/// Owns its data, and allocates only for more than six tags.
class TagFilter {
 public:
  /// Each parked pull holds a copy.
  static constexpr std::size_t max_tags = 1024;
  static constexpr std::size_t max_expression_bytes = 64 * max_tags;

  /// Matches everything.
  TagFilter() = default;

  /// "*" and "" match everything. Fails with subscription_parse_failed if nothing else names a tag.
  static Result<TagFilter> parse(std::string_view expression);

  bool matches_all() const { return codes_.empty(); }
  bool matches(std::int64_t code) const {
    return matches_all() || std::binary_search(codes_.begin(), codes_.end(), code);
  }

  bool operator==(const TagFilter&) const = default;

 private:
  absl::InlinedVector<std::int32_t, 6> codes_;
};

}  // namespace ramjet::protocol
