#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "cli/cluster.h"
#include "protocol/record.h"

namespace ramjet::cli {

/// Reads all of a topic's queues as one stream, in the order in which the messages were stored.
/// Messages that come while it follows are in that order only within their queue.
class TopicReader {
 public:
  struct Options {
    std::string topic;
    /// If not empty, its offsets say where to start, and commit() moves them.
    std::string group;
    /// "*", or tags such as "a || b".
    std::string tags = "*";
    /// Where a queue with no offset starts.
    enum class From { start, end } from = From::start;
    /// Whether to go on past the messages that were there at first.
    bool follow = false;
    /// How many messages before each queue's end From::end is.
    std::int64_t back = 0;
    /// Whether the group only says where to start, and is not told of the pulls.
    bool peeks = false;
    /// If there are any, it reads only these, and each that has the topic must let it.
    std::vector<std::string> brokers{};
  };

  struct Message {
    std::string_view broker;
    protocol::RecordView record;
  };

  TopicReader(Cluster& cluster, Options options)
      : cluster_(cluster), options_(std::move(options)) {}

  Task<Result<void>> open();

  /// Nothing once it has caught up. The message lasts until the next call, and counts as consumed.
  Task<Result<std::optional<Message>>> next();

  /// Resumes once next() has something to say. Only for a reader that follows.
  Task<void> wait_for_more();

  /// Whether the message that next() last yielded came after the reader had opened.
  bool is_new(const Message& message) const { return message.record.queue_offset >= lent_->end; }

  /// Has the message that next() last yielded count as not consumed. Only commit() may follow.
  void put_back(const Message& message) { lent_->unread_reversed.push_back(message.record); }

  /// Tells the brokers how far the group has consumed.
  Task<Result<void>> commit();

  /// Closes the cluster too, which is what ends the parked pulls. Await it before destroying this.
  Task<void> close();

 private:
  struct Queue {
    std::string broker;
    Endpoint address;
    std::int32_t id = 0;
    /// Where the next pull starts.
    std::int64_t offset = 0;
    std::optional<std::int64_t> committed;
    /// Where the queue ended at first.
    std::optional<std::int64_t> end;
    /// The last pull's, and those of its records that next() has not yielded.
    std::string bytes;
    std::vector<protocol::RecordView> unread_reversed;

    bool caught_up() const { return end && offset >= *end; }
  };

  /// Store time, broker, log offset, and the queue's id in case a broker repeats itself.
  using Order = std::tuple<std::int64_t, std::string_view, std::int64_t, std::int32_t>;

  Task<Result<void>> find_start(Queue& queue);
  void advance(Queue& queue);
  Task<void> refill(Queue& queue);
  Task<Result<void>> pull(Queue& queue);
  Result<void> unpack(Queue& queue, std::string bytes) const;

  Cluster& cluster_;
  const Options options_;
  std::deque<Queue> queues_;
  /// The queues with unread records, by the first of those.
  std::map<Order, Queue*> ready_;
  /// The pulls in flight that may bring something older than what is ready.
  std::size_t awaited_ = 0;
  /// The queue of the message that next() last yielded.
  Queue* lent_ = nullptr;
  std::optional<Error> failure_;
  Condition changed_;
  Gate pulls_;
};

Flag tags_flag(std::string& target);

}  // namespace ramjet::cli
