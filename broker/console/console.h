#pragma once

#include "broker/console/groups.h"
#include "broker/console/messages.h"
#include "broker/console/topics.h"
#include "broker/survey/gauges.h"

namespace ramjet::broker {

/// Answers what the console's page asks under /api/. It changes nothing. It is for the catalog's
/// core.
class Console {
 public:
  Console(const Options& options, const Endpoint& advertised, Catalog& catalog, store::Store& store,
          Queries& queries, const Gauges& gauges, Surveyor& surveyor, Rates& rates)
      : options_(options),
        advertised_(advertised),
        gauges_(gauges),
        rates_(rates),
        topics_{options, catalog, surveyor, rates},
        groups_{catalog, surveyor, rates},
        messages_(catalog, store, queries, surveyor) {}

  Task<http::Response> answer(const http::Request& request);

 private:
  api::Reply route(const http::Request& request);
  api::Reply overview();

  const Options& options_;
  const Endpoint& advertised_;
  const Gauges& gauges_;
  Rates& rates_;
  api::Topics topics_;
  api::Groups groups_;
  api::Messages messages_;
};

}  // namespace ramjet::broker
