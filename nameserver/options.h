#pragma once

#include <string>

#include "protocol/security.h"
#include "runtime/clock.h"
#include "runtime/endpoint.h"

namespace ramjet::nameserver {

struct Options {
  Endpoint listen{"127.0.0.1", 9876};
  /// Where the key-value settings are kept. The file and its directory appear with the first one.
  std::string kv_file = "data/namesrv/kvConfig.json";
  /// How long a silent broker stays in the routes, unless it names its own timeout.
  Duration broker_timeout = 120s;
  /// RocketMQ's orderMessageEnable: whether a route carries its topic's ORDER_TOPIC_CONFIG setting.
  /// Producers then use that fixed list of queues, even while one of its brokers is down.
  bool order_topics = false;

  protocol::Security security;
  /// Whether all but look-ups must be signed with the credentials in `security`.
  bool is_guarded = false;
};

}  // namespace ramjet::nameserver
