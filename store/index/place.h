#pragma once

#include <string>

#include "runtime/result.h"
#include "store/index/format.h"
#include "store/layout.h"

namespace ramjet::store::index {

/// Where an index lies, and the shape of its files.
struct Place {
  const Layout& layout;
  Geometry geometry;

  std::string directory() const { return layout.root() + "/index"; }
  std::string path_of(FileName name) const { return directory() + "/" + std::to_string(name); }
  std::string note_file() const { return layout.own_directory() + "/index"; }
};

/// Whether a file is not what the index left there, which only a rebuild can mend.
inline bool is_damage(const Error& error) {
  return error.code == std::errc::bad_message || error.code == std::errc::no_such_file_or_directory;
}

}  // namespace ramjet::store::index
