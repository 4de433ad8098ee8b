#pragma once

#include <string>
#include <vector>

#include "broker/options.h"
#include "runtime/disk.h"

namespace ramjet::broker {

/// Yields a line for each thing that keeps Ramjet from taking RocketMQ's store over, with what to
/// do about it. It only reads and takes no lock, so RocketMQ may be running. A store that is absent
/// or Ramjet's own has no obstacles, and costs one listing.
Task<Result<std::vector<std::string>>> find_obstacles(Disk& disk, const Options& options);

/// Only those that are ways of running RocketMQ, and not damage or a wrong setting.
Task<Result<std::vector<std::string>>> find_variants(Disk& disk, std::string directory);

}  // namespace ramjet::broker
