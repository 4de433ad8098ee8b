#include "config/spelling.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

namespace ramjet::config {

std::size_t edit_distance(std::string_view one, std::string_view other) {
  constexpr std::size_t longest = 64;
  other = other.substr(0, longest);
  // row[i] is the distance from what has been read of `one` to the first i characters of `other`.
  std::vector<std::size_t> row(other.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : one.substr(0, longest)) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const bool same = absl::ascii_tolower(letter) == absl::ascii_tolower(other[i - 1]);
      const std::size_t best = std::min({row[i - 1] + 1, row[i] + 1, diagonal + (same ? 0 : 1)});
      diagonal = std::exchange(row[i], best);
    }
  }
  return row.back();
}

std::string letters_of(std::string_view name) {
  std::string letters = absl::AsciiStrToLower(std::string(name));
  std::erase_if(letters, [](unsigned char c) { return !absl::ascii_isalnum(c); });
  return letters;
}

bool is_commented_out(const std::string& name) {
  const std::string start(name.begin(), std::ranges::find_if(name, absl::ascii_isalpha));
  return start.find_first_of("#!;/") != std::string::npos || absl::StrContains(start, "\uff03");
}

}  // namespace ramjet::config
