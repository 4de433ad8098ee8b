#pragma once

#include <set>
#include <span>
#include <string>
#include <vector>

#include "broker/catalog/view.h"
#include "broker/schedule/timer_index.h"
#include "protocol/record.h"
#include "runtime/log.h"
#include "store/store.h"

namespace ramjet::broker {

/// Copies held messages that have come due to their own topics, unless they have been recalled.
/// Each copy names its source, which is how the log records the release.
class Releaser {
 public:
  Releaser(store::Store& store, const CatalogView& catalog, protocol::Host store_host)
      : store_(store), catalog_(catalog), store_host_(store_host) {}

  /// Takes alarms in order. On a failure, leaves in `alarms` those to try again.
  Task<Result<void>> release(std::vector<Alarm>& alarms);

  // A recall may have come due in one batch, and its timer may come in the next.
  void describe(Buffer& out) const;
  void restore(protocol::ByteReader& description);

 private:
  /// Yields whether it has added a run to the batch.
  bool prepare(const Alarm& alarm, std::string_view bytes, std::int64_t now_ms);

  store::Store& store_;
  const CatalogView& catalog_;
  const protocol::Host store_host_;
  store::AppendBatch batch_;
  /// By due time, then "TOPIC UNIQ_KEY".
  std::set<std::pair<std::int64_t, std::string>> recalled_;
  log::Throttle warnings_;
};

}  // namespace ramjet::broker
