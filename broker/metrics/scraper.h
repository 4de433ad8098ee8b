#pragma once

#include "broker/members/producers.h"
#include "broker/metrics/snapshot.h"
#include "broker/survey/gauges.h"
#include "broker/survey/rates.h"
#include "broker/survey/surveyor.h"
#include "broker/transaction/coordinator.h"
#include "runtime/exposition.h"

namespace ramjet::broker {

/// Gathers the metrics, a little in each turn. It is for the catalog's core.
class Scraper {
 public:
  Scraper(const Options& options, Catalog& catalog, Members& members, Producers& producers,
          const Coordinator& coordinator, const Gauges& gauges, Surveyor& surveyor, Rates& rates)
      : options_(options),
        catalog_(catalog),
        members_(members),
        producers_(producers),
        coordinator_(coordinator),
        gauges_(gauges),
        surveyor_(surveyor),
        rates_(rates) {}

  Task<void> write_to(Exposition& out);

 private:
  Task<void> add_topics(Snapshot& snapshot);
  Task<void> add_groups(Snapshot& snapshot);
  void add_clients(Snapshot& snapshot);

  const Options& options_;
  Catalog& catalog_;
  Members& members_;
  Producers& producers_;
  const Coordinator& coordinator_;
  const Gauges& gauges_;
  Surveyor& surveyor_;
  Rates& rates_;
};

}  // namespace ramjet::broker
