#pragma once

#include <map>
#include <string>

#include "config/keys.h"
#include "config/load.h"

// Settings that were changed while a server ran. The configuration file is the operator's, so they
// are kept apart from it, and give way when it changes.

namespace ramjet::config {

struct Tuning {
  std::string value;
  /// What the configuration said at the time.
  std::string configured;
};

/// One server's.
struct Tunings {
  std::string path;
  /// By key.
  std::map<std::string, Tuning> entries{};
  /// Whether the file has others, which the configuration has overtaken.
  bool has_outdated = false;

  std::string text() const;
};

/// Whether the key is that server's: Role::broker's or Role::nameserver's.
bool belongs_to(Role server, const Key& key);

/// Reads one server's, and puts them into effect. It blocks, so call it before the cores start.
Result<Tunings> apply_tunings(Configuration& configuration, Role server);

}  // namespace ramjet::config
