#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "config/load.h"

namespace ramjet::config {

using Strings = std::vector<std::string>;

/// Loads a file of this name and text. Messages come back without its directory.
Result<Configuration> load_file(const std::string& name, const std::string& text,
                                Strings overrides = {}, Role role = Role::serve);

/// Loads the text as r.toml.
Result<Configuration> toml(const std::string& text, Strings overrides = {});
/// Loads the text as b.conf.
Result<Configuration> conf(std::string_view text, Strings overrides = {});
/// Loads one --set, and no file.
Result<Configuration> set(const std::string& assignment);

/// Requires success.
Configuration valid(Result<Configuration> loaded);
/// "(accepted)" if there is none.
std::string error_of(const Result<Configuration>& loaded);

/// Every value in effect, as text. Requires success.
std::string values_of(const Result<Configuration>& loaded);

}  // namespace ramjet::config
