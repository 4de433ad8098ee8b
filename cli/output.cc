#include "cli/output.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>

#include "runtime/printable.h"

namespace ramjet::cli {

void print(std::string_view text) { std::fwrite(text.data(), 1, text.size(), stdout); }

void print_table(Table table) {
  for (std::size_t column = 0; column < table.front().size(); ++column) {
    std::size_t width = 0;
    for (auto& row : table) {
      row[column] = printable(row[column]);
      width = std::max(width, row[column].size());
    }
    if (column + 1 == table.front().size()) break;
    for (auto& row : table) row[column].resize(width, ' ');
  }
  for (const auto& row : table) print(fmt::format("{}\n", fmt::join(row, "  ")));
}

Result<void> flush_output() {
  if (std::fflush(stdout) == 0 && std::ferror(stdout) == 0) return {};
  return fail_with_errno(errno, "cannot write to standard output");
}

std::string counted(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace ramjet::cli
