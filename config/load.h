#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "config/settings.h"
#include "runtime/result.h"

namespace ramjet::config {

/// RocketMQ's variable for the name servers' addresses.
inline constexpr const char* nameservers_variable = "NAMESRV_ADDR";
inline constexpr const char* secret_variable = "RAMJET_SECRET";

struct Sources {
  Role role = Role::serve;
  /// RocketMQ's properties if the name ends in .conf or .properties, and otherwise TOML.
  std::optional<std::string> file;
  /// Each is "KEY=VALUE", and wins over the file and those before it.
  std::vector<std::string> overrides;
  /// The file is RocketMQ's, whatever its name.
  bool is_rocketmqs = false;
  /// The file's bytes, for a caller that has them already.
  std::optional<std::string> contents{};
};

struct Configuration {
  Settings settings;
  /// Where each key that was set got its value: "ramjet.toml:3" or "--set".
  std::map<std::string_view, std::string> origins;
  /// One for each thing that was asked for and is not in effect.
  std::vector<std::string> warnings;
  /// The keys of RocketMQ's file that those warnings are about.
  std::vector<std::string> ignored;
  /// All that stops start-up. Each names the file and line, or the override, that is wrong.
  std::vector<Error> faults;
};

/// It blocks, and stops one byte past what a configuration file may have.
Result<std::string> read_small_file(const std::string& path);

/// Reads on past faults; a faulty key keeps the value that it had. It blocks, so call it before the
/// cores start.
Configuration review(const Sources& sources);

/// The same, but it fails with the first fault.
Result<Configuration> load(const Sources& sources);

}  // namespace ramjet::config
