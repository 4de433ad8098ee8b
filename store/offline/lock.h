#pragma once

#include <string>

#include "runtime/descriptor.h"
#include "runtime/result.h"

namespace ramjet::store::offline {

enum class Access { read, write };

/// Keeps brokers out of a store for as long as the descriptor lasts. Readers share the lock, and
/// create no file for it. Fails with device_or_resource_busy if the store is in use. It blocks.
Result<Descriptor> lock_store(const std::string& root, Access access);

}  // namespace ramjet::store::offline
