#include "cli/output.h"

#include <absl/strings/ascii.h>
#include <fmt/chrono.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstdio>

#include "protocol/bodies/message.h"
#include "runtime/printable.h"

namespace ramjet::cli {

void print(std::string_view text) { std::fwrite(text.data(), 1, text.size(), stdout); }

std::string shown(std::string_view bytes) { return printable(protocol::as_utf8(bytes)); }

void print_table(Table table) {
  std::vector<std::size_t> widths(table.front().size());
  for (auto& row : table) {
    for (std::size_t column = 0; column < row.size(); ++column) {
      std::string& cell = row[column] = shown(row[column]);
      // A Chinese character takes three bytes and two columns, which the padding allows for.
      const std::size_t padded = fmt::formatted_size("{:<{}}", cell, cell.size());
      widths[column] = std::max(widths[column], 2 * cell.size() - padded);
    }
  }
  widths.back() = 0;
  for (auto& row : table) {
    for (std::size_t column = 0; column < row.size(); ++column) {
      row[column] = fmt::format("{:<{}}", row[column], widths[column]);
    }
    print(fmt::format("{}\n", fmt::join(row, "  ")));
  }
}

Result<void> flush_output() {
  if (std::fflush(stdout) == 0 && std::ferror(stdout) == 0) return {};
  return fail_with_errno(errno, "cannot write to standard output");
}

std::string time_text(std::optional<std::int64_t> time_ms) {
  if (!time_ms) return "none";
  const std::time_t seconds = *time_ms / 1000;
  std::tm parts{};
  if (*time_ms < 0 || gmtime_r(&seconds, &parts) == nullptr) return std::to_string(*time_ms);
  return fmt::format("{:%F %T}.{:03} UTC", parts, *time_ms % 1000);
}

void print_deed(bool as_json, std::string_view kind, std::string_view name, std::string_view broker,
                std::string_view deed) {
  if (as_json) {
    return print_json([&](protocol::JsonWriter& json) {
      json.member(kind, name);
      json.member("broker", broker);
      json.member(deed, true);
    });
  }
  print(fmt::format("{}{} {} {} on {}\n", absl::ascii_toupper(kind.front()), kind.substr(1), name,
                    deed, shown(broker)));
}

}  // namespace ramjet::cli
