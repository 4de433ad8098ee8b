#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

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

  /// Judges the reserved keys, and settles the values that depend on others.
  Result<Configuration> finish() &&;

 private:
  Result<void> judge(const Key& key);

  Role role_;
  Configuration made_;
  std::vector<Key> keys_ = keys_of(made_.settings);
  /// By key: how its source put it, as in "broker.conf:3: brokerRole = SLAVE".
  std::map<std::string_view, std::string> statements_;
};

}  // namespace ramjet::config
