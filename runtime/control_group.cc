#include "runtime/control_group.h"

#include <fmt/core.h>

#include <fstream>

namespace ramjet {

std::vector<std::string> control_group_folders(std::string_view controller,
                                               const std::string& root) {
  std::vector<std::string> folders;
  // A line is "4:cpu,cpuacct:/a/b" in version 1, and "0::/a/b" in version 2.
  std::ifstream lines(root + "/proc/self/cgroup");
  for (std::string id, controllers, group; std::getline(lines, id, ':') &&
                                           std::getline(lines, controllers, ':') &&
                                           std::getline(lines, group);) {
    std::string top = root + "/sys/fs/cgroup";
    if (!controllers.empty()) {
      const std::string list = fmt::format(",{},", controllers);
      if (list.find(fmt::format(",{},", controller)) == std::string::npos) continue;
      top += fmt::format("/{}", controller);
    }
    for (; group.size() > 1 && group.starts_with('/'); group.erase(group.rfind('/'))) {
      folders.push_back(top + group);
    }
    folders.push_back(top);
  }
  return folders;
}

}  // namespace ramjet
