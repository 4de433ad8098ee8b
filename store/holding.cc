#include "store/holding.h"

#include <charconv>

#include "protocol/properties.h"
#include "protocol/record.h"
#include "protocol/tags.h"

namespace ramjet::store {

Decision decision_of(std::string_view topic, std::int32_t sys_flag) {
  const bool is_commit = (sys_flag & protocol::sys_flag::transaction_mask) != 0;
  return is_commit || topic == half_topic || topic == op_topic || topic == discarded_half_topic
             ? Decision::transaction
             : Decision::release;
}

std::int64_t tag_code_of(std::string_view topic, std::string_view properties) {
  const protocol::Properties all(properties);
  if (topic != timer_topic) return protocol::tag_code(all.find(protocol::property::tags));
  const std::string_view due = all.find(protocol::property::timer_due_ms);
  std::int64_t due_ms = 0;
  std::from_chars(due.begin(), due.end(), due_ms);
  return timer_key(due_ms, !all.find(protocol::property::recalled_key).empty());
}

}  // namespace ramjet::store
