#pragma once

#include <functional>
#include <string>
#include <vector>

#include "runtime/result.h"
#include "store/index/format.h"
#include "store/layout.h"

namespace ramjet::store::index {

/// Where an index lies, and the shape of its files.
struct Place {
  const Layout& layout;
  Geometry geometry;
  /// It rises at any moment, and the segments below it then go.
  std::function<LogOffset()> log_start;

  std::string directory() const { return layout.root() + "/index"; }
  std::string path_of(FileName name) const { return directory() + "/" + std::to_string(name); }

  /// Oldest first. It blocks.
  Result<std::vector<FileName>> file_names() const;
};

/// Whether a file is not what the index left there, which only a rebuild can mend.
inline bool is_damage(const Error& error) {
  return error.code == std::errc::bad_message || error.code == std::errc::no_such_file_or_directory;
}

}  // namespace ramjet::store::index
