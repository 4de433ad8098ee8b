#pragma once

#include <string_view>

#include "protocol/record.h"
#include "store/layout.h"

// What makes a record sound.

namespace ramjet::store {

/// Empty if the record is sound, and belongs at that offset.
std::string_view flaw_of(const protocol::RecordView& record, LogOffset offset);

/// No checksum covers the properties, so those that were never synced are searched for the zeros
/// that a torn write leaves.
bool looks_torn(const protocol::RecordView& record);

/// Parses the record that `bytes` start with, which were read for `entry`. If it is not sound, the
/// error names its file and byte.
Result<protocol::RecordView> check_record(const Layout& layout, std::string_view bytes,
                                          const QueueEntry& entry);

Failure log_is_damaged(const Layout& layout, LogOffset offset, std::string_view flaw);

/// Whether a read has failed because of what is on the disk, and not for a cause that may pass,
/// such as a lack of descriptors.
bool is_lasting(const Error& failure);

}  // namespace ramjet::store
