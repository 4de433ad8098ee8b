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

  /// How far ahead a timer may be set.
  Duration max_timer_delay = 366 * 24h;
  /// RocketMQ's timerPrecisionMs, for the timers that it stored or is handed.
  Duration rocketmq_timer_precision = 1s;
  /// Whether a producer may take back a timed message before it is due.
  bool recall = true;

  bool transactions = true;
  /// How old an open transaction is before its producer group is asked about it.
  Duration transaction_timeout = 6s;
  Duration transaction_check_interval = 30s;
  /// After this many checks, its message is set aside.
  std::int32_t transaction_check_limit = 15;
  /// Past this, new ones are refused.
  std::int32_t max_open_transactions = 1'000'000;

  bool sql_filters = true;
  /// Whether the broker resets a group's offsets itself, or has the group's members do it.
  bool server_side_reset = true;
  /// Whether the topic that clients send their traces to exists from the start.
  bool trace_topic = true;
  /// Whether a reply to a request is stored, as well as handed to the requester.
  bool store_replies = true;

  store::Options store;
};

}  // namespace ramjet::broker
