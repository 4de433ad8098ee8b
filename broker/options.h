#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "protocol/security.h"
#include "runtime/clock.h"
#include "runtime/endpoint.h"
#include "runtime/live.h"
#include "runtime/network.h"
#include "runtime/units.h"
#include "store/options.h"

namespace ramjet::broker {

enum class ReplicationRole : std::uint8_t { async_master, sync_master, slave, elected };

enum class RequestMode : std::uint8_t { pull, pop };

struct EtcdOptions {
  /// Such as "https://10.0.0.1:2379".
  std::vector<std::string> endpoints;
  /// A group's key is this, then its cluster, a slash and its name.
  std::string prefix = "/ramjet/";
  std::string user;
  std::string password;
  /// PEM files. Without the first, the system's authorities are trusted.
  std::string authority;
  std::string certificate;
  std::string key;
};

struct ReplicationOptions {
  ReplicationRole role = ReplicationRole::async_master;
  /// 0: one above the client port.
  std::uint16_t port = 0;
  /// Who may connect to that port. None: anyone.
  std::vector<Network> allow;
  /// Whether those may be RocketMQ, as slave or master, which can neither use TLS nor prove a
  /// secret.
  bool rocketmq_peers = false;
  /// A slave's master, at its replication port. By default the name servers tell.
  std::optional<Endpoint> master;
  /// How many brokers, the master among them, hold a message that a sync or elected master
  /// acknowledges.
  std::int32_t min_in_sync = 2;
  /// How long a sync master waits for them.
  Duration timeout = 3s;
  /// How long an elected master may be silent before it is replaced. A replica is removed from the
  /// in-sync set in half that time.
  Duration failover_timeout = 2s;
  EtcdOptions etcd;

  bool follows() const {
    return role == ReplicationRole::slave || role == ReplicationRole::elected;
  }
  bool waits_for_replicas() const {
    return role == ReplicationRole::sync_master || role == ReplicationRole::elected;
  }
};

struct AccessOptions {
  bool enabled = false;
  /// If not, any user may do all that an ACL could allow.
  bool acls = true;
  // What a store that has no users yet starts with: a file of them, and a super user.
  std::string import;
  protocol::Credentials first_user;
};

struct Options {
  /// The VIP channel listens two ports lower.
  Endpoint listen{"127.0.0.1", 10911};
  /// What clients are told. By default `listen`, or for a wildcard this machine's own address.
  std::optional<Endpoint> advertise;
  std::string cluster = "DefaultCluster";
  std::string name = "broker-a";
  /// 0 for a master; from 1 for a slave, and for every member of an elected group.
  std::int64_t id = 0;
  std::vector<Endpoint> nameservers;
  Duration register_interval = 30s;

  /// For the whole broker.
  Live<bool> readable = true;
  Live<bool> writable = true;
  Live<bool> auto_create_topics = true;
  Live<bool> auto_create_groups = true;
  /// The most queues that an automatically created topic gets.
  Live<std::int32_t> default_queues = 8;
  /// For a message's body, and for the body of a whole batch.
  Live<std::uint64_t> max_message_size = 4_MiB;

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
  /// The timerRollWindowSlots of a RocketMQ slave.
  std::int32_t rocketmq_timer_roll_slots = 172'800;
  /// Whether a producer may take back a timed message before it is due.
  Live<bool> recall = true;

  Live<bool> transactions = true;
  /// How old an open transaction is before its producer group is asked about it.
  Duration transaction_timeout = 6s;
  Duration transaction_check_interval = 30s;
  /// After this many checks, its message is set aside.
  std::int32_t transaction_check_limit = 15;
  /// Past this, new ones are refused.
  std::int32_t max_open_transactions = 1'000'000;

  /// What a group that has no mode of its own is told, if it asks.
  RequestMode request_mode = RequestMode::pull;
  /// How long a lease stays in memory alone.
  Duration lease_log_after = 10s;
  /// Of one group in one queue.
  std::uint32_t max_leases = 250'000;

  bool sql_filters = true;
  /// Whether the broker resets a group's offsets itself, or has the group's members do it.
  bool server_side_reset = true;
  /// Whether the topic that clients send their traces to exists from the start.
  bool trace_topic = true;
  /// Whether a reply to a request is stored, as well as handed to the requester.
  bool store_replies = true;

  store::Options store;
  ReplicationOptions replication;
  AccessOptions access;
  protocol::Security security;

  /// As RocketMQ has it.
  std::int32_t permission() const { return (readable ? 4 : 0) | (writable ? 2 : 0); }

  std::uint16_t replication_port() const {
    return replication.port != 0 ? replication.port : static_cast<std::uint16_t>(listen.port + 1);
  }
};

}  // namespace ramjet::broker
