#pragma once

#include "runtime/endpoint.h"

namespace ramjet::broker {

struct MasterAddress {
  Endpoint for_clients;
  Endpoint for_replicas;

  bool operator==(const MasterAddress&) const = default;
};

}  // namespace ramjet::broker
