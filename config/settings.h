#pragma once

#include <string>

#include "broker/options.h"
#include "nameserver/options.h"
#include "runtime/log.h"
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
};

struct Http {
  std::optional<Endpoint> listen = Endpoint{"127.0.0.1", 5557};
  bool console = true;
};

struct Settings {
  RuntimeOptions runtime;
  nameserver::Options nameserver;
  broker::Options broker;
  Http http;
  log::Format log_format = log::Format::text;
  Reserved reserved;
};

}  // namespace ramjet::config
