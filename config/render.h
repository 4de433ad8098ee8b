#pragma once

#include <string>

#include "config/load.h"

// What is written from the table of keys.

namespace ramjet::config {

/// Every key in effect, as a TOML file that gives the same settings. Comments tell the origins.
std::string render_toml(const Configuration& configuration);

/// A TOML file that gives the same settings with only the keys that differ from the defaults.
/// Comments name the ignored keys, but not their values, which may be secrets.
std::string render_changes(const Configuration& configuration);

/// config/ramjet.toml
std::string render_sample();

/// The part of docs/configuration.md that lists the keys.
std::string render_reference();

}  // namespace ramjet::config
