#pragma once

#include <string>

#include "broker/options.h"
#include "nameserver/options.h"
#include "runtime/log.h"
#include "runtime/options.h"
#include "runtime/tls_options.h"

namespace ramjet::config {

/// What a process runs.
enum class Role { serve, broker, nameserver };

struct Http {
  std::optional<Endpoint> listen = Endpoint{"127.0.0.1", 5557};
  bool console = true;
};

/// What is not simply the broker's. Its `security` is copied to the name server.
struct Access {
  std::string secret_file;
  bool guards_nameserver = true;
};

struct Settings {
  RuntimeOptions runtime;
  nameserver::Options nameserver;
  broker::Options broker;
  Access access;
  TlsOptions tls;
  Http http;
  log::Format log_format = log::Format::text;
};

}  // namespace ramjet::config
