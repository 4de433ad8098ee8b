#pragma once

#include <string>
#include <vector>

#include "store/store.h"
#include "tests/simulation/world.h"

namespace ramjet::simulation {

/// Adds a seeded record to the last run.
void add_record(World& world, store::AppendBatch& batch, const Queue& queue, bool settles);

/// Does to one open store what a broker does, from several cores at once, and tells the model what
/// has been promised.
class Workload {
 public:
  Workload(World& world, store::Store& store) : world_(world), store_(store) {}

  /// Ends when all its calls have, which is soon after a crash.
  Task<void> run();

  /// Checks that sends are taken again, unaided, once a full disk has room.
  Task<void> make_room();

 private:
  /// What a consumer got. It may see a record before its producer hears where that is.
  struct Sighting {
    QueueEntry entry;
    std::string bytes;
  };

  Task<void> act(unsigned times);
  Task<void> produce();
  Task<void> drop_topic();
  Task<void> consume();
  Task<void> sync();
  Task<void> pause();
  Task<void> expire();

  /// Yields whether all was stored.
  Task<bool> append(store::AppendBatch& batch);
  Task<store::QueueId> id_of(const Queue& queue);
  void promise(LogOffset end);

  World& world_;
  store::Store& store_;
  std::vector<Sighting> sightings_;
  bool is_expiring_ = false;
};

}  // namespace ramjet::simulation
