#pragma once

#include <algorithm>
#include <cstdint>

#include "broker/catalog/view.h"
#include "protocol/messages/send.h"
#include "protocol/record.h"
#include "runtime/socket_address.h"

namespace ramjet::broker {

/// Starts the records of one core's sends. Those that name no queue take the queues in turn.
class RecordStarter {
 public:
  explicit RecordStarter(protocol::Host store_host) : store_host_(store_host) {}

  /// Only its numbers and hosts, so it may outlive the send's frame.
  protocol::NewRecord start(const protocol::SendRequest& send, const Topic& topic,
                            const SocketAddress& peer) {
    constexpr std::int32_t brokers_own_flags = protocol::sys_flag::transaction_mask |
                                               protocol::sys_flag::needs_unwrap |
                                               protocol::sys_flag::inner_batch;
    return {.queue_id = send.queue_id < 0 ? next_queue(topic) : send.queue_id,
            .flag = send.flag,
            .sys_flag = send.sys_flag & ~brokers_own_flags,
            .born_time_ms = send.born_time_ms,
            .born_host = {peer.ipv4().value_or(0), peer.port()},
            .store_host = store_host_,
            .reconsume_times = send.reconsume_times};
  }

 private:
  std::int32_t next_queue(const Topic& topic) {
    return static_cast<std::int32_t>(turn_++ % std::max(1, topic.config->write_queues));
  }

  const protocol::Host store_host_;
  std::uint32_t turn_ = 0;
};

}  // namespace ramjet::broker
