#pragma once

#include <string_view>
#include <utility>

#include "protocol/codes.h"
#include "runtime/result.h"
#include "store/append_batch.h"
#include "store/store.h"

namespace ramjet::broker {

/// Fails with the refusal of the first run that was not stored. Other runs may have been.
Task<Result<void>> append_all(store::Store& store, store::AppendBatch& batch);

/// What to tell a client about a run that was not stored.
Failure refusal_of(const store::AppendBatch& batch, const store::AppendBatch::Run& run);

/// What to tell a client about a run that was. Any code but success has a remark.
std::pair<protocol::ResponseCode, std::string_view> verdict_on(store::Shortfall shortfall);

Failure larger_than_segment(std::size_t bytes);

}  // namespace ramjet::broker
