#pragma once

#include "tests/simulation/world.h"

namespace ramjet::simulation {

/// How a process that tried to hand the store back has left it.
struct HandBack {
  /// Nothing from here on has expired.
  LogOffset log_start = 0;
  LogOffset log_end = 0;
  bool has_succeeded = false;
};

/// If the store is marked as RocketMQ's, checks that its files are as RocketMQ needs them. Then it
/// may append to the log, and be killed before it has synced or dispatched any of that.
void play_rocketmq(World& world, const HandBack& hand_back);

}  // namespace ramjet::simulation
