#pragma once

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "broker/catalog/journal.h"
#include "broker/catalog/master_tables.h"
#include "broker/catalog/snapshots.h"
#include "broker/catalog/view.h"
#include "broker/options.h"
#include "broker/role/copyable.h"
#include "runtime/cross_core.h"
#include "runtime/semaphore.h"

namespace ramjet::broker {

inline constexpr CoreId catalog_core = 0;

/// The broker's topics and groups. Changes are made one at a time on the catalog's core; each goes
/// into the log, then to every core's view, and only then is it answered.
///
/// A replica makes none. It applies those that arrive in its log, and copies its master's tables
/// for what the log does not tell.
class Catalog final : public Copyable {
 public:
  /// Of topics, and of groups.
  static constexpr std::size_t max_entries = 500'000;

  using Listener = std::function<void(const std::string& topic)>;

  Catalog(const Options& options, store::Store& store, protocol::Host store_host)
      : options_(options), store_(store), journal_(store, store_host) {}

  // For the catalog's core. After load(), whatever it yields, await stop().

  Task<Result<void>> load();
  Task<Result<void>> stop();
  /// Resumes when no start could need the journal's records below that place in the log.
  Task<Result<void>> let_go_below(store::LogOffset start);
  /// Call it when the options for creating topics may have changed.
  Task<void> heed_options();

  const Tables& tables() const { return tables_; }
  /// Each is called once all views have the news. A deletion is a change too.
  void on_topic_changed(Listener listener) { change_listeners_.push_back(std::move(listener)); }
  void on_topic_deleted(Listener listener) { deletion_listeners_.push_back(std::move(listener)); }

  Task<Result<void>> fetch(const Source& master) override;
  /// Succeeds only with tables that are whole, on disk, and as new as the confirmed log.
  Task<Result<void>> adopt() override;

  /// Call it once the log leads. Fails if topics or groups would be missing.
  Task<Result<void>> lead();

  // For any core.

  CatalogView& view(CoreId core = this_core()) { return views_.of(core); }

  Task<Result<void>> put_topic(protocol::TopicConfig topic);
  /// Their names must be valid. Of two with one name, the later wins. A failure may leave the first
  /// of them made.
  Task<Result<void>> put_topics(std::vector<protocol::TopicConfig> topics);
  Task<Result<void>> put_group(protocol::GroupConfig group);

  /// Leaves a topic that exists as it is.
  Task<Result<void>> ensure_topic(protocol::TopicConfig topic);

  /// Creates a missing group if the broker does that; else fails with no_such_group(). On a replica
  /// only the views get it.
  Task<Result<void>> ensure_group(std::string name);

  /// Deleting what does not exist is no error. A topic's messages go with it.
  Task<Result<void>> delete_topic(std::string name);
  Task<Result<void>> delete_group(std::string name);

  Task<Result<void>> set_reading(ReadingChange change);

 private:
  enum class Existing : std::uint8_t { keep, replace };

  Task<Result<void>> replay(Tables& tables, Snapshots::Positions from, store::QueueOffset end);
  void add_system_entries(Tables& tables) const;
  Task<void> publish(std::vector<AnyChange> changes);
  Task<Result<void>> place_snapshots();
  Task<Result<void>> begin_log();
  Task<void> begin_log_patiently();
  Task<Result<void>> restate_a_group();

  Task<Result<void>> change_topic(TopicChange change, Existing existing);
  Task<Result<void>> change_topics(std::span<protocol::TopicConfig> topics);
  Task<Result<void>> change_group(GroupChange change, Existing existing);
  Task<Result<void>> change_reading(ReadingChange change);

  template <typename Config>
  static Result<bool> is_needed(const Table<Config>& table, const Change<Config>& change,
                                Existing existing);
  Task<Result<void>> record(std::vector<AnyChange> changes,
                            std::optional<store::TopicId> drops = std::nullopt);
  Task<void> append_and_publish(std::vector<AnyChange> changes,
                                std::optional<store::TopicId> drops);
  /// Whether a change still waits for the log. It may outlast its hold on `changing_`.
  bool has_pending_change() const { return !last_outcome_.has_value(); }

  // In catalog_following.cc. All but the first two need `changing_`.

  Task<void> follow();
  Task<void> end_following();
  Task<Result<void>> catch_up();
  Task<Result<void>> become(Tables copy, std::optional<store::QueueOffset> place);
  Task<Result<void>> assume_group(GroupChange change);

  const Options& options_;
  store::Store& store_;
  Tables tables_;
  Journal journal_;
  Snapshots snapshots_{store_, tables_};
  PerCore<CatalogView> views_;
  Semaphore changing_{1};
  /// The snapshots have yet to get their true place in the journal, or to hold an adopted copy.
  bool is_unplaced_ = false;
  /// Of the last change; nothing while that is pending.
  std::optional<Result<void>> last_outcome_ = Result<void>();
  Condition recorded_;
  std::vector<Listener> change_listeners_;
  std::vector<Listener> deletion_listeners_;
  Cancellation stopping_;
  Gate background_;

  bool is_replica_ = false;
  /// The journal's first record that a replica has not read. The tables may be ahead of it.
  store::QueueOffset unread_ = 0;
  bool is_following_ = false;
  bool journal_has_grown_ = true;
  Condition has_work_;
  MasterTables master_tables_;
  /// Those that the views have and the tables do not.
  std::set<std::string> assumed_groups_;
};

}  // namespace ramjet::broker
