#pragma once

#include <functional>
#include <string>
#include <vector>

#include "broker/catalog/journal.h"
#include "broker/catalog/snapshots.h"
#include "broker/catalog/view.h"
#include "broker/options.h"
#include "runtime/cross_core.h"
#include "runtime/semaphore.h"

namespace ramjet::broker {

inline constexpr CoreId catalog_core = 0;

/// The broker's topics and groups. Changes are made one at a time on the catalog's core; each goes
/// into the log, then to every core's view, and only then is it answered.
class Catalog {
 public:
  /// Of topics, and of groups.
  static constexpr std::size_t max_entries = 500'000;

  Catalog(const Options& options, store::Store& store, protocol::Host store_host)
      : options_(options), store_(store), journal_(store, store_host) {}

  // For the catalog's core. After load(), whatever it yields, await stop().

  Task<Result<void>> load();
  Task<Result<void>> stop() { co_return co_await snapshots_.stop(); }
  /// Resumes when no start could need the journal's records below that place in the log.
  Task<Result<void>> let_go_below(store::LogOffset start);
  const Tables& tables() const { return tables_; }
  void on_topic_changed(std::function<void(const std::string&)> listener);

  // For any core.

  CatalogView& view(CoreId core = this_core()) { return views_.of(core); }

  Task<Result<void>> put_topic(protocol::TopicConfig topic);
  Task<Result<void>> put_group(protocol::GroupConfig group);

  /// Leaves a topic that exists as it is.
  Task<Result<void>> ensure_topic(protocol::TopicConfig topic);

  /// Creates a missing group if the broker does that; else fails with no_such_group().
  Task<Result<void>> ensure_group(std::string name);

  /// Deleting what does not exist is no error. A topic's messages go with it.
  Task<Result<void>> delete_topic(std::string name);
  Task<Result<void>> delete_group(std::string name);

 private:
  enum class Existing : std::uint8_t { keep, replace };

  Task<Result<void>> replay(Snapshots::Positions positions);
  void add_system_entries();
  Task<void> publish_all();

  Task<Result<void>> change_topic(TopicChange change, Existing existing);
  Task<Result<void>> change_group(GroupChange change, Existing existing);

  template <typename Config>
  static Result<bool> is_needed(const Table<Config>& table, const Change<Config>& change,
                                Existing existing);
  template <typename Config>
  Task<Result<void>> record(const Change<Config>& change, std::optional<store::TopicId> drops);

  const Options& options_;
  store::Store& store_;
  Tables tables_;
  Journal journal_;
  Snapshots snapshots_{store_, tables_};
  PerCore<CatalogView> views_;
  Semaphore changing_{1};
  /// A full disk has kept the snapshots from getting their place in the journal.
  bool is_unplaced_ = false;
  std::vector<std::function<void(const std::string&)>> topic_listeners_;
};

}  // namespace ramjet::broker
