#pragma once

#include "broker/console/api.h"
#include "broker/survey/rates.h"
#include "broker/survey/surveyor.h"

namespace ramjet::broker::api {

/// /api/topics and /api/topic. It is for the catalog's core.
struct Topics {
  Reply list(const http::Request& request) const;
  Reply show(const http::Request& request) const;

  const Options& options;
  Catalog& catalog;
  Surveyor& surveyor;
  Rates& rates;
};

}  // namespace ramjet::broker::api
