#pragma once

#include <memory>

#include "broker/options.h"
#include "broker/replication/part.h"
#include "broker/role/standing.h"

namespace ramjet::store {
class Store;
}

namespace ramjet::broker {

/// The part of a member of an elected group. `advertised` is its client port. The other arguments
/// must outlive it.
std::unique_ptr<Part> make_elected_part(const Options& options, const Endpoint& advertised,
                                        store::Store& store, Standing& standing, Stage& stage);

}  // namespace ramjet::broker
