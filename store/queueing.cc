#include "store/queueing.h"

#include "protocol/names.h"
#include "protocol/properties.h"
#include "store/append_batch.h"
#include "store/holding.h"

namespace ramjet::store {

bool is_queued(const protocol::RecordView& record) {
  const std::int32_t kind = record.sys_flag & protocol::sys_flag::transaction_mask;
  return kind == 0 || kind == protocol::sys_flag::transaction_commit;
}

QueueEntry entry_of(const protocol::RecordView& record, std::span<const Duration> delay_levels) {
  return {record.log_offset, static_cast<std::int32_t>(record.bytes.size()),
          record.topic == level_topic
              ? level_due_ms(delay_levels, record.queue_id, record.store_time_ms)
              : tag_code_of(record.topic, record.properties)};
}

std::string_view topic_dropped_by(const protocol::RecordView& record) {
  if (record.topic != catalog_topic) return {};
  const std::string_view name =
      protocol::Properties(record.properties).find(dropped_topic_property);
  return protocol::check_topic_name(name) ? name : std::string_view();
}

}  // namespace ramjet::store
