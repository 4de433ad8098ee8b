#pragma once

#include <absl/container/flat_hash_map.h>

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "protocol/connection.h"
#include "runtime/clock.h"
#include "store/ids.h"

namespace ramjet::broker {

/// The resets in one core's queues that consumers have yet to follow. A consumer knows its place
/// better than the broker does, and would commit it over a reset. So a reset leaves a mark, which
/// the next pull takes for its answer, and commits count again only when the consumer has pulled
/// anew: until then they may have been on their way already.
class ResetMarks {
 public:
  /// Has one entry for each pull that is to be told.
  using Connections = std::multiset<protocol::ConnectionId>;

  /// The first pull is told of it, and so is the next of each connection in `audience`.
  void put(store::QueueId queue, const std::string& group, store::QueueOffset target,
           Connections audience);

  /// Yields where a pull from `offset` must go instead, if anywhere.
  std::optional<store::QueueOffset> take(store::QueueId queue, std::string_view group,
                                         protocol::ConnectionId connection,
                                         store::QueueOffset offset);

  /// A consumer that asks for its offset and starts from the answer has followed the reset. To tell
  /// it again would have it drop the queue, which costs older clients ten seconds.
  void note_query(store::QueueId queue, std::string_view group);

  bool is_empty() const { return marks_.empty(); }
  bool blocks_commits(store::QueueId queue, std::string_view group);

  void forget(store::QueueId queue, std::string_view group);
  void forget_topic(store::TopicId topic);
  void forget_group(const std::string& group);

 private:
  struct Mark {
    store::QueueOffset target = 0;
    Connections audience;
    bool is_taken = false;
    bool was_queried = false;
    Instant blocks_commits_until = Instant::max();
  };

  Mark* find(store::QueueId queue, std::string_view group);

  absl::flat_hash_map<store::QueueId, std::map<std::string, Mark, std::less<>>> marks_;
};

}  // namespace ramjet::broker
