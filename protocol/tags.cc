#include "protocol/tags.h"

#include "protocol/codes.h"
#include "protocol/text.h"

namespace ramjet::protocol {

std::int32_t java_hash(std::string_view text) {
  std::uint32_t hash = 0;
  const auto add = [&hash](std::uint32_t unit) { hash = 31 * hash + unit; };
  while (!text.empty()) {
    if (const auto byte = static_cast<unsigned char>(text.front()); byte < 0x80) {
      add(byte);
      text.remove_prefix(1);
    } else if (const char32_t character = take_utf8(text); character < 0x10000) {
      add(character);
    } else {
      add(0xD800 + ((character - 0x10000) >> 10U));
      add(0xDC00 + (character & 0x3FFU));
    }
  }
  return static_cast<std::int32_t>(hash);
}

absl::InlinedVector<std::string_view, 6> split_tags(std::string_view expression) {
  constexpr std::string_view separator = "||";
  absl::InlinedVector<std::string_view, 6> tags;
  if (expression == "*") return tags;
  while (!expression.empty()) {
    const std::string_view piece = expression.substr(0, expression.find(separator));
    expression.remove_prefix(std::min(piece.size() + separator.size(), expression.size()));
    if (const std::string_view tag = java_trim(piece); !tag.empty()) tags.push_back(tag);
  }
  return tags;
}

Result<TagFilter> TagFilter::parse(std::string_view expression) {
  TagFilter filter;
  if (expression.empty() || expression == "*") return filter;
  if (expression.size() > max_expression_bytes) {
    return fail(ResponseCode::subscription_parse_failed,
                "the expression takes {} bytes, and the limit is {}", expression.size(),
                max_expression_bytes);
  }
  for (const std::string_view tag : split_tags(expression)) filter.codes_.push_back(java_hash(tag));
  if (filter.codes_.empty()) {
    return fail(ResponseCode::subscription_parse_failed, "the expression {} names no tag",
                excerpt(expression));
  }
  std::sort(filter.codes_.begin(), filter.codes_.end());
  filter.codes_.erase(std::unique(filter.codes_.begin(), filter.codes_.end()), filter.codes_.end());
  if (filter.codes_.size() > max_tags) {
    return fail(ResponseCode::subscription_parse_failed, "the expression names more than {} tags",
                max_tags);
  }
  filter.codes_.shrink_to_fit();
  return filter;
}

}  // namespace ramjet::protocol
