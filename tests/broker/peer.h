#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "protocol/bodies/catalog.h"
#include "protocol/bodies/clients.h"
#include "protocol/bodies/routes.h"
#include "protocol/messages/catalog.h"
#include "protocol/messages/clients.h"
#include "protocol/messages/offsets.h"
#include "protocol/messages/pull.h"
#include "protocol/messages/send.h"
#include "protocol/record.h"
#include "runtime/clock.h"
#include "tests/broker/node.h"
#include "tests/support/blocking_client.h"

namespace ramjet::test {

using Strings = std::vector<std::string>;
using Code = protocol::ResponseCode;

/// A send's acknowledgement.
struct Receipt {
  /// Requires success.
  explicit Receipt(const protocol::Reply& reply);

  std::string message_id;
  std::string unique_key;
  std::int32_t queue_id = 0;
  std::int64_t queue_offset = 0;
  /// As the message id has it.
  std::int64_t log_offset = 0;
  /// Only a timer has one.
  std::string recall_handle;
};

/// Requires whole records that match their checksums. They point into `reply`.
std::vector<protocol::RecordView> records_in(const protocol::Reply& reply);

/// A pull's answer.
struct Pulled {
  /// Requires the fields that clients need, and whole records that match their checksums.
  explicit Pulled(protocol::Reply answer);

  Strings bodies() const;
  /// Such as "19 OFFSET_OVERFLOW_ONE, next 3".
  std::string outcome() const;

  protocol::Reply reply;
  protocol::PullResponse fields;
  std::vector<protocol::RecordView> records;
};

/// A connection to a broker, with the topic and the group that its requests name.
class Peer : public BlockingClient {
 public:
  using BlockingClient::BlockingClient;

  /// Creates or updates the topic, or the group.
  void create_topic(std::int32_t queues = 4, std::int32_t permission = 6);
  void create_group(protocol::GroupConfig config = {});
  protocol::TopicConfig topic_config(const std::string& name);
  protocol::GroupConfig group_config();
  Strings all_topics();
  Strings all_groups();

  /// Borrows its arguments, and `topic`.
  protocol::SendRequest message(std::string_view body, std::int32_t queue_id = 0,
                                std::string_view properties = {}) const;
  Receipt send(const protocol::SendRequest& request) { return Receipt(exchange(request)); }
  /// Each of its messages has these properties.
  Receipt send_batch(const Strings& bodies, std::int32_t queue_id = 0,
                     std::string_view properties = {});

  /// Carries its own subscription.
  protocol::PullRequest from(std::int64_t offset, std::int32_t queue_id = 0,
                             std::string expression = "*") const;
  Pulled pull(const protocol::PullRequest& request) { return Pulled(exchange(request)); }
  /// Waits until the queue has a message at this offset, and pulls from there.
  Pulled await(std::int64_t offset, std::int32_t queue_id = 0);
  /// Starts a pull that may wait for an hour, and requires that it does wait. Yields its opaque.
  std::int32_t park(const protocol::PullRequest& request);

  std::int64_t max_offset(std::int32_t queue_id = 0);
  void commit(std::int64_t offset, std::int32_t queue_id = 0);
  /// -1 if the group has none.
  std::int64_t committed(std::int32_t queue_id = 0);

  void join(std::string client_id, protocol::Subscription subscription = {},
            protocol::MessageModel model = protocol::MessageModel::clustering);
  /// Sorted.
  Strings members();

  /// Whether the reply has that code, and a remark that contains `cause`.
  template <typename Request>
  bool refuses(const Request& request, Code code, std::string_view cause = {}) {
    return is_refusal(exchange(request), code, cause);
  }
  static bool is_refusal(const protocol::Reply& reply, Code code, std::string_view cause);

  std::string topic = "orders";
  std::string group = "billing";
};

/// A peer of the shared node, with a new topic of four queues and a new group.
class Session : public Peer {
 public:
  Session();

  /// Another connection, with the same topic and group.
  Peer another(std::uint16_t port = shared_node().broker_port) const;
};

/// "NAME", "value", ... as a message's properties.
std::string properties_of(const Strings& names_and_values);

/// The body of a batch send.
std::string batch_of(const Strings& bodies, std::string_view properties = {});

/// Marks a send whose body comes from batch_of().
protocol::SendRequest as_batch(protocol::SendRequest request);

/// Lets a pull wait for a message.
protocol::PullRequest suspendable(protocol::PullRequest request,
                                  std::int64_t timeout_ms = 1h / 1ms);
/// Has a pull commit this offset on its way.
protocol::PullRequest committing(protocol::PullRequest request, std::int64_t offset);

/// Has no brokers if the name server knows none.
protocol::Route route_of(const Node& name_server, const std::string& topic);
bool is_routed(const Node& name_server, const std::string& topic);

}  // namespace ramjet::test
