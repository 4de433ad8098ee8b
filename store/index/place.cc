#include "store/index/place.h"

#include <algorithm>
#include <charconv>
#include <filesystem>

namespace ramjet::store::index {

Result<std::vector<FileName>> Place::file_names() const {
  std::vector<FileName> names;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(directory(), error), end; !error && entry != end;
       entry.increment(error)) {
    const std::string text = entry->path().filename();
    FileName name = 0;
    std::from_chars(text.data(), text.data() + text.size(), name);
    if (std::to_string(name) == text) names.push_back(name);
  }
  if (error) return fail_with_errno(error.value(), "cannot list " + directory());
  std::ranges::sort(names);
  return names;
}

}  // namespace ramjet::store::index
