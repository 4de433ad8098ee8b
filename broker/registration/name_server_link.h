#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "broker/catalog/tables.h"
#include "broker/options.h"
#include "broker/role/master_address.h"
#include "protocol/bodies/routes.h"
#include "protocol/connection.h"
#include "runtime/condition.h"

namespace ramjet::broker {

/// Keeps one name server told of this broker: all topics on each new connection and at intervals,
/// a part at a time, and changed ones at once, between the parts. It is for the catalog's core.
class NameServerLink {
 public:
  /// `settled` is notified whenever is_settled() or has_answered() may have become true.
  NameServerLink(const Options& options, const Endpoint& advertised, const Tables& tables,
                 Endpoint name_server, Condition& settled)
      : options_(options),
        advertised_(advertised),
        tables_(tables),
        name_server_(std::move(name_server)),
        settled_(settled) {}

  /// Connects again and again until stop(), then unregisters.
  Task<void> run();
  void stop();

  void note_change(const std::string& topic);
  void note_change_to_all();
  void lead(std::int64_t epoch);
  bool is_down() const { return is_down_; }

  // Only the answer to a registration names the master's replication port. So a replica asks with
  // one that has no topics, and the time of its question tells a fresh answer from a stale one.

  void ask_for_master(Instant time);
  bool has_answered(Instant asked) const { return is_down_ || answer_is_as_of_ >= asked; }
  std::optional<MasterAddress> master_since(Instant asked) const {
    return answer_is_as_of_ >= asked ? master_ : std::nullopt;
  }

  /// Whether the name server has all the news, or cannot be reached.
  bool is_settled() const {
    return is_down_ || (is_registered_ && !new_epoch_ && !have_all_changed_ &&
                        !is_telling_changes_ && changed_topics_.empty());
  }

 private:
  using Topics = std::vector<Entry<protocol::TopicConfig>>;
  enum class News : std::uint8_t { none, some };

  Task<Result<void>> connect_and_tell();
  Task<Result<void>> keep_telling(protocol::Connection& connection);
  Task<Result<void>> introduce(protocol::Connection& connection);
  Task<Result<void>> tell_all(protocol::Connection& connection, News news);
  Task<Result<void>> tell_changes(protocol::Connection& connection);
  Task<Result<void>> tell(protocol::Connection& connection, Topics topics, News news);
  std::string encode(const Topics& topics) const;

  const Options& options_;
  const Endpoint& advertised_;
  const Tables& tables_;
  const Endpoint name_server_;
  Condition& settled_;

  std::int64_t id_ = options_.replication.follows() ? options_.id : protocol::master_id;
  /// Until it is taken up, between two registrations.
  std::optional<std::int64_t> new_epoch_;
  /// A name server takes known topics only from a registration with a new version, and a rival's id
  /// only from one whose state version is not lower.
  protocol::DataVersion version_{.timestamp_ms = wall_time_ms()};
  std::set<std::string> changed_topics_;
  Instant master_wanted_at_ = Instant::min();
  Instant answer_is_as_of_ = Instant::min();
  std::optional<MasterAddress> master_;
  bool have_all_changed_ = false;
  bool is_registered_ = false;
  bool is_telling_changes_ = false;
  bool is_down_ = false;
  Cancellation stopping_;
  Condition has_work_;
};

}  // namespace ramjet::broker
