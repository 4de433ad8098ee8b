#include "tests/simulation/steps.h"

#include <sanitizer/common_interface_defs.h>

#include <array>
#include <map>

namespace ramjet::simulation {

std::string kind_of_file(std::string_view path) {
  std::string kind;
  while (!path.empty()) {
    const std::string_view name = path.substr(0, path.find('/'));
    path.remove_prefix(std::min(path.size(), name.size() + 1));
    if (kind.ends_with("consumequeue/")) {
      kind += '*';
    } else {
      kind += name.find_first_not_of("0123456789") == std::string_view::npos ? "#" : name;
    }
    if (!path.empty()) kind += '/';
  }
  return kind;
}

const std::string& function_at(void* return_address) {
  static std::map<void*, std::string> known;
  const auto [entry, is_new] = known.try_emplace(return_address);
  if (!is_new) return entry->second;

  std::array<char, 1024> text{};
  __sanitizer_symbolize_pc(return_address, "%f", text.data(), text.size());
  std::string_view name = text.data();
  for (const std::string_view scope : {"ramjet::", "store::", "(anonymous namespace)::"}) {
    if (name.starts_with(scope)) name.remove_prefix(scope.size());
  }
  return entry->second = name.substr(0, name.find_first_of("(["));
}

}  // namespace ramjet::simulation
