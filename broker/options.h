#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "runtime/clock.h"
#include "runtime/endpoint.h"
#include "runtime/units.h"
#include "store/options.h"

namespace ramjet::broker {

struct Options {
  /// The VIP channel listens two ports lower.
  Endpoint listen{"127.0.0.1", 10911};
  /// What clients are told. By default `listen`, or for a wildcard this machine's own address.
  std::optional<Endpoint> advertise;
  std::string cluster = "DefaultCluster";
  std::string name = "broker-a";
  std::vector<Endpoint> nameservers;
  Duration register_interval = 30s;

  /// RocketMQ's permission bits for the whole broker.
  bool readable = true;
  bool writable = true;
  bool auto_create_topics = true;
  bool auto_create_groups = true;
  /// The most queues that an automatically created topic gets.
  std::int32_t default_queues = 8;
  /// For a message's body, and for the body of a whole batch.
  std::uint64_t max_message_size = 4_MiB;

  /// One pull is answered with at most this much, but always with its first message.
  std::int32_t max_pull_messages = 32;
  std::uint64_t max_pull_size = 256_KiB;

  /// The bytes of unanswered sends that one core holds; one connection may hold a quarter.
  std::uint64_t send_budget = 16_MiB;

  /// How long a silent connection stays open, and a member without heartbeats in its group.
  Duration client_timeout = 120s;
  /// How long a queue lock lasts unless it is renewed.
  Duration lock_timeout = 60s;
  /// The longest that a changed consumer offset waits to be saved.
  Duration offset_save_interval = 5s;

  store::Options store;
};

}  // namespace ramjet::broker
