#pragma once

#include "broker/metrics/snapshot.h"
#include "broker/options.h"
#include "runtime/exposition.h"

namespace ramjet::broker {

/// RocketMQ's metrics, under its names and labels, and then Ramjet's own.
void write_metrics(Exposition& out, const Options& options, const Snapshot& snapshot);

}  // namespace ramjet::broker
