#include "broker/catalog/tables.h"

#include "runtime/clock.h"

namespace ramjet::broker {
namespace {

template <typename Config>
void apply_to(Table<Config>& table, const Change<Config>& change) {
  if (change.entry != nullptr) {
    table.entries.insert_or_assign(change.name, change.entry);
  } else {
    table.entries.erase(change.name);
  }
  table.version.counter += 1;
  table.version.timestamp_ms = wall_time_ms();
}

}  // namespace

void Tables::apply(const TopicChange& change) { apply_to(topics, change); }

void Tables::apply(const GroupChange& change) {
  apply_to(groups, change);
  if (change.entry == nullptr) forbidden.erase(change.name);
}

}  // namespace ramjet::broker
