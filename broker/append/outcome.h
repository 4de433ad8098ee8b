#pragma once

#include "runtime/result.h"
#include "store/append_batch.h"

namespace ramjet::broker {

/// What to tell a client about a run that was not stored.
Failure refusal_of(const store::AppendBatch& batch, const store::AppendBatch::Run& run);

Failure larger_than_segment(std::size_t bytes);

}  // namespace ramjet::broker
