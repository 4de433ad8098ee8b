#include "broker/catalog/catalog.h"
#include "runtime/blocking.h"
#include "runtime/log.h"

// The catalog of a replica.

namespace ramjet::broker {
namespace {

bool deletes_a_topic(const AnyChange& change) {
  const auto* topic = std::get_if<TopicChange>(&change);
  return topic != nullptr && topic->entry == nullptr;
}

}  // namespace

Task<void> Catalog::follow() {
  co_await journal_.watch([this] {
    journal_has_grown_ = true;
    has_work_.notify_all();
  });
  log::Throttle warnings;
  while (is_following_) {
    if (!std::exchange(journal_has_grown_, false)) {
      co_await has_work_.wait();
      continue;
    }
    Semaphore::Permit alone = co_await changing_.acquire();
    const auto caught_up = co_await catch_up();
    alone = {};
    if (caught_up || !is_following_) continue;
    warnings.warn("{}", caught_up.error().message);
    journal_has_grown_ = true;
    co_await has_work_.wait_until(now() + 1s);
  }
}

Task<void> Catalog::end_following() {
  is_following_ = false;
  has_work_.notify_all();
  co_await background_.drain();
}

Task<Result<void>> Catalog::catch_up() {
  const store::QueueRange journal = co_await journal_.range();
  // A new replica's journal starts where its log does. A master's starts again if it has lost it.
  const bool has_restarted = journal.max < unread_;
  if (has_restarted || journal.min > tables_.journal_end) {
    tables_.coverage = Coverage::gapped;
    tables_.journal_end = journal.min;
  }
  unread_ = has_restarted ? journal.min : std::max(unread_, journal.min);

  while (unread_ < journal.max) {
    auto changes = co_await journal_.read(unread_, journal.max);
    if (!changes) co_return pass_on(changes);
    std::vector<AnyChange> news;
    for (std::optional<AnyChange>& change : *changes) {
      const bool is_new = unread_++ >= tables_.journal_end;
      if (change && is_new) tables_.apply(*change);
      // Though the tables knew of a deletion, the store has only now retired the topic's id.
      if (change && (is_new || deletes_a_topic(*change))) news.push_back(std::move(*change));
    }
    tables_.journal_end = std::max(tables_.journal_end, unread_);
    snapshots_.note_change();
    co_await publish(std::move(news));
  }
  co_return {};
}

Task<Result<void>> Catalog::fetch(const Source& master) {
  co_return co_await master_tables_.fetch(master, tables_.coverage != Coverage::whole);
}

Task<Result<void>> Catalog::adopt() {
  const Semaphore::Permit alone = co_await changing_.acquire();
  RAMJET_ASSERT(is_replica_);
  auto done = co_await catch_up();
  if (auto copy = master_tables_.take(); done && copy) {
    done = co_await become(std::move(copy->tables), copy->place);
    if (done) master_tables_.note_adopted(*copy);
  }
  if (!done) co_return done;
  if (tables_.coverage != Coverage::whole) {
    co_return fail(std::errc::resource_unavailable_try_again,
                   "the master's topics and groups have yet to be copied");
  }
  co_return co_await place_snapshots();
}

/// The copy may have some of the changes from `place` on. Each change sets its entry whole, so
/// applying all of them again gives what the master had after the last.
Task<Result<void>> Catalog::become(Tables copy, std::optional<store::QueueOffset> place) {
  if (auto replayed = co_await replay(copy, {place, place}, unread_); !replayed) co_return replayed;
  add_system_entries(copy);
  std::vector<AnyChange> changes = co_await run_blocking([&] {
    auto found = changes_between(tables_, copy);
    // So that they are freed off the core.
    copy.topics = {};
    copy.groups = {};
    return found;
  });

  const store::QueueOffset end = std::max(place.value_or(0), unread_);
  if (changes.empty() && tables_.forbidden == copy.forbidden && tables_.journal_end == end &&
      tables_.coverage == Coverage::whole) {
    co_return {};
  }
  for (const AnyChange& change : changes) tables_.apply(change);
  tables_.forbidden = std::move(copy.forbidden);
  tables_.journal_end = end;
  tables_.coverage = Coverage::whole;
  is_unplaced_ = true;
  co_await publish(std::move(changes));
  co_await views_.call_all(&CatalogView::forbid, tables_.forbidden);
  co_return {};
}

/// A consumer may come to a replica before its master has heard of the group, or while it has none.
Task<Result<void>> Catalog::assume_group(GroupChange change) {
  if (assumed_groups_.size() >= max_entries) co_return no_such_group(change.name);
  if (!assumed_groups_.insert(change.name).second) co_return {};
  co_await views_.call_all(&CatalogView::apply_to_groups, std::vector{std::move(change)});
  co_return {};
}

Task<Result<void>> Catalog::lead() {
  co_await end_following();
  Semaphore::Permit alone = co_await changing_.acquire();
  if (auto caught_up = co_await catch_up(); !caught_up) co_return caught_up;
  if (tables_.coverage == Coverage::gapped) {
    co_return fail(std::errc::bad_message,
                   "this broker lacks some of its group's topics and groups. Let it follow a "
                   "master, or give it another member's topics.json and subscriptionGroup.json "
                   "in {}, without ramjetCatalogOffset",
                   store_.layout().config_directory());
  }

  is_unplaced_ |= tables_.coverage != Coverage::whole || tables_.journal_end != unread_;
  tables_.coverage = Coverage::whole;
  tables_.journal_end = unread_;
  const auto placed = co_await place_snapshots();
  if (!placed) log::warn("topics and groups cannot change for now: {}", placed.error().message);

  // Their next heartbeat or pull creates them for good.
  std::vector<AnyChange> forgotten;
  for (const std::string& name : assumed_groups_) forgotten.emplace_back(GroupChange{name});
  co_await publish(std::move(forgotten));
  is_replica_ = false;
  alone = {};
  co_return co_await begin_log();
}

}  // namespace ramjet::broker
