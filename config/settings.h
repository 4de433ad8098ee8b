#pragma once

#include <string>

#include "broker/options.h"
#include "nameserver/options.h"
#include "runtime/options.h"

namespace ramjet::config {

/// What a process runs.
enum class Role { serve, broker, nameserver };

/// The values of the keys that wait for their feature. They are checked, and never acted on.
struct Reserved {
  std::string store_io;
  bool access_enabled = false;
  std::string tls_mode;
  std::string tls_certificate;
  std::string tls_key;
  std::string http_listen;
};

struct Settings {
  RuntimeOptions runtime;
  nameserver::Options nameserver;
  broker::Options broker;
  Reserved reserved;
};

}  // namespace ramjet::config
