#pragma once

#include <optional>
#include <string>

#include "config/settings.h"

namespace ramjet::cli {

/// What a server process came to run.
struct Started {
  std::optional<Endpoint> nameserver;
  /// The broker's, if there is one.
  std::optional<Endpoint> advertised;
  std::optional<Endpoint> http;
  std::string_view engine;
  unsigned cores = 0;
  std::size_t memory_limit = 0;
};

/// Says that the server is ready, where it is, and what to type next.
std::string banner(const config::Settings& settings, const Started& started);

}  // namespace ramjet::cli
