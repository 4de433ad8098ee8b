#include "protocol/names.h"

#include <algorithm>

#include "protocol/codes.h"
#include "protocol/text.h"

namespace ramjet::protocol {
namespace {

bool is_allowed(char byte) {
  return (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z') ||
         (byte >= '0' && byte <= '9') || byte == '%' || byte == '|' || byte == '_' || byte == '-';
}

Result<void> check_name(std::string_view kind, std::string_view name, std::size_t max_bytes) {
  if (name.empty()) return fail(ResponseCode::invalid_parameter, "the {} name is empty", kind);
  if (name.size() > max_bytes) {
    return fail(ResponseCode::invalid_parameter, "the {} name {} has {} bytes; the limit is {}",
                kind, excerpt(name), name.size(), max_bytes);
  }
  if (!std::all_of(name.begin(), name.end(), is_allowed)) {
    return fail(ResponseCode::invalid_parameter,
                "the {} name {} may have only ASCII letters, digits and %|_-", kind, excerpt(name));
  }
  return {};
}

}  // namespace

Result<void> check_topic_name(std::string_view name) {
  const bool of_group =
      name.starts_with(retry_topic_prefix) || name.starts_with(dead_letter_topic_prefix);
  return check_name("topic", name, of_group ? max_retry_topic_name_bytes : max_topic_name_bytes);
}

Result<void> check_group_name(std::string_view name) {
  return check_name("group", name, max_group_name_bytes);
}

Result<void> check_user_name(std::string_view name) {
  constexpr std::size_t max_bytes = 255;
  const auto belongs = [](char c) { return c > ' ' && c <= '~' && c != ':'; };
  if (!name.empty() && name.size() <= max_bytes && std::ranges::all_of(name, belongs)) return {};
  return fail(ResponseCode::invalid_parameter,
              "a user's name has 1 to {} ASCII characters, with no space or colon, unlike {}",
              max_bytes, excerpt(name));
}

bool is_builtin_group(std::string_view name) {
  return name.starts_with("CID_RMQ_SYS_") || name.starts_with("CID_ONS") ||
         name == "TOOLS_CONSUMER" || name == "FILTERSRV_CONSUMER" || name == "SELF_TEST_C_GROUP";
}

std::string retry_topic(std::string_view group) {
  return std::string(retry_topic_prefix).append(group);
}

std::string dead_letter_topic(std::string_view group) {
  return std::string(dead_letter_topic_prefix).append(group);
}

std::string pop_retry_topic(std::string_view group, std::string_view topic) {
  if (topic.starts_with(retry_topic_prefix)) return std::string(topic);
  return retry_topic(group).append("_").append(topic);
}

}  // namespace ramjet::protocol
