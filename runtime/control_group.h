#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace ramjet {

/// The folders in which `controller` may limit this process: those of its control group and of all
/// above it, in versions 1 and 2. Some may not exist, because a container sees its own group as the
/// top one. `root` goes before every path.
std::vector<std::string> control_group_folders(std::string_view controller,
                                               const std::string& root = "");

}  // namespace ramjet
