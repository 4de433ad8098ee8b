#pragma once

#include "broker/catalog/view.h"
#include "protocol/caller.h"
#include "protocol/record.h"
#include "store/store.h"

namespace ramjet::broker {

/// It may be moved.
struct FoundRecord {
  Buffer bytes;
  protocol::RecordView record;
  /// From Connection::reserve_body_bytes().
  Semaphore::Permit reservation;
};

/// Yields the record that starts at an offset which a client has named. Bytes in a message's body
/// can look like one, so it must also be what its queue's entry points at. A record of a deleted
/// topic is not found. Fails with system_error, as clients expect. If it is for a caller,
/// that must have the right to the record's topic.
Task<Result<FoundRecord>> find_record(store::Store& store, const CatalogView& catalog,
                                      const protocol::Caller* caller, store::LogOffset offset);

}  // namespace ramjet::broker
