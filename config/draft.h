#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "config/conflicts.h"
#include "config/keys.h"
#include "config/load.h"

namespace ramjet::config {

/// A configuration in the making. Each source writes to it in turn, and the last one wins.
class Draft {
 public:
  explicit Draft(Role role) : role_(role) {}
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;

  Role role() const { return role_; }
  const Settings& settings() const { return made_.settings; }
  const std::vector<Key>& keys() const { return keys_; }

  /// The error names the nearest key.
  Result<const Key*> find(std::string_view name) const;

  /// `origin` starts every message about the value: "ramjet.toml:3".
  /// `written_as` is the key as the source spells it.
  Result<void> set(const Key& key, std::string_view text, const std::string& origin,
                   std::string_view written_as);

  void warn(std::string warning) { made_.warnings.push_back(std::move(warning)); }
  /// `name` is a key that is not in effect, as its source spells it.
  void ignore(std::string name, std::string warning);

  /// Keeps the error, if there is one, as a fault.
  void note(const Result<void>& outcome) {
    if (!outcome) made_.faults.push_back(outcome.error());
  }

  /// Settles the values that depend on others, and looks for conflicts.
  Configuration finish() &&;

 private:
  /// How a source put a key.
  struct Statement {
    std::string name;
    /// "broker.conf:3: brokerRole = SLAVE"
    std::string text;
  };

  /// Sets a key that the replication role has no use for back to empty, with a warning.
  void drop_unless(broker::ReplicationRole role, std::string_view name, std::string_view user);
  void settle_security();
  Result<void> find_secret();
  Error blame(const Conflict& conflict) const;

  Role role_;
  Configuration made_;
  std::vector<Key> keys_ = keys_of(made_.settings);
  std::map<std::string_view, Statement> statements_;
};

}  // namespace ramjet::config
