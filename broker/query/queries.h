#pragma once

#include <optional>
#include <vector>

#include "broker/catalog/catalog.h"
#include "protocol/messages/query.h"
#include "protocol/router.h"
#include "store/index/key_index.h"
#include "store/store.h"

namespace ramjet::broker {

/// Finds messages by key and by id, for all cores.
class Queries {
 public:
  Queries(const Options& options, Catalog& catalog, store::Store& store)
      : options_(options), catalog_(catalog), store_(store) {}

  void register_with(protocol::Router& router);

  /// For the catalog's core. Await stop() at the end, even if start() never ran.
  Task<void> start();
  Task<void> stop();
  void note_expiry();

  Task<void> handle(const protocol::Caller& caller, protocol::QueryMessageRequest request);
  Task<void> handle(const protocol::Caller& caller, protocol::ViewMessageRequest request);

  /// The entries of the messages that the answer to the request would have.
  Task<Result<std::vector<store::QueueEntry>>> find(protocol::QueryMessageRequest request);
  /// Leaves out what expires meanwhile, and fails if any other record is damaged.
  Task<Result<Buffer>> read_sound(std::vector<store::QueueEntry> entries);

 private:
  Task<Result<store::index::Findings>> look_up(const protocol::QueryMessageRequest& request);
  Task<Result<std::vector<store::QueueEntry>>> choose(const std::string& topic_name,
                                                      const std::vector<store::index::Hit>& hits);

  const Options& options_;
  Catalog& catalog_;
  store::Store& store_;
  std::optional<store::index::KeyIndex> index_;
};

}  // namespace ramjet::broker
