#include "store/record_check.h"

#include "protocol/names.h"
#include "runtime/disk.h"
#include "store/append_batch.h"

namespace ramjet::store {
namespace {

std::string_view flaw_in_place(const protocol::RecordView& record, LogOffset offset) {
  if (!record.crc_matches()) return "a record's body does not match its checksum";
  if (record.log_offset != offset) return "a record belongs at another offset";
  return {};
}

}  // namespace

std::string_view flaw_of(const protocol::RecordView& record, LogOffset offset) {
  if (const std::string_view flaw = flaw_in_place(record, offset); !flaw.empty()) return flaw;
  if (!protocol::check_topic_name(record.topic) || record.queue_id < 0 ||
      record.queue_id >= max_queues_per_topic || record.queue_offset < 0) {
    return "a record names no valid queue";
  }
  return {};
}

bool looks_torn(const protocol::RecordView& record) {
  return record.properties.ends_with('\0') || has_zeroed_sector(record.properties);
}

Result<protocol::RecordView> check_record(const Layout& layout, std::string_view bytes,
                                          const QueueEntry& entry) {
  auto record = protocol::parse_record(bytes.substr(0, entry.size));
  if (!record) return log_is_damaged(layout, entry.log_offset, record.error().message);
  const std::string_view flaw = std::ssize(record->bytes) != entry.size
                                    ? "a record is shorter than its queue entry says"
                                    : flaw_in_place(*record, entry.log_offset);
  if (!flaw.empty()) return log_is_damaged(layout, entry.log_offset, flaw);
  return record;
}

Failure log_is_damaged(const Layout& layout, LogOffset offset, std::string_view flaw) {
  return fail(std::errc::bad_message, "the log is damaged at {}: {} (see `ramjet store repair`)",
              layout.place_of(offset), flaw.empty() ? "records are missing" : flaw);
}

bool is_lasting(const Error& failure) {
  return is_missing(failure) || failure.code == std::errc::io_error ||
         failure.code == std::errc::bad_message;
}

}  // namespace ramjet::store
