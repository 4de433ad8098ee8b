#pragma once

#include <vector>

#include "broker/console/api.h"
#include "broker/query/queries.h"
#include "broker/survey/surveyor.h"

namespace ramjet::broker::api {

/// /api/messages. It is for the catalog's core.
class Messages {
 public:
  Messages(Catalog& catalog, store::Store& store, Queries& queries, Surveyor& surveyor)
      : catalog_(catalog), store_(store), queries_(queries), surveyor_(surveyor) {}

  Reply find(const http::Request& request);

 private:
  using Entries = Task<Result<std::vector<store::QueueEntry>>>;

  Entries choose(const http::Request& request);
  Task<std::optional<store::QueueEntry>> with_offset_id(const std::string& id);
  Entries from_offset(store::TopicId topic, const http::Request& request);
  Entries newest_in(const std::string& topic);

  Catalog& catalog_;
  store::Store& store_;
  Queries& queries_;
  Surveyor& surveyor_;
};

}  // namespace ramjet::broker::api
