#pragma once

#include "broker/console/api.h"
#include "broker/survey/rates.h"
#include "broker/survey/surveyor.h"

namespace ramjet::broker::api {

/// /api/groups and /api/group. It is for the catalog's core.
struct Groups {
  Reply list(const http::Request& request) const;
  Reply show(const http::Request& request) const;

  Catalog& catalog;
  Surveyor& surveyor;
  Rates& rates;
};

}  // namespace ramjet::broker::api
