#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "protocol/bodies/json_writer.h"
#include "runtime/result.h"

namespace ramjet::cli {

/// Adds to standard output, which may block. The caller has made the text safe for a terminal.
void print(std::string_view text);

/// Prints one object on one line. `write_members` takes a JsonWriter.
template <typename WriteMembers>
void print_json(WriteMembers write_members) {
  protocol::JsonWriter json;
  json.object([&] { write_members(json); });
  print(json.text() + "\n");
}

/// Rows of equal length, the heading first.
using Table = std::vector<std::vector<std::string>>;

/// Aligns the columns, and escapes control characters.
void print_table(Table table);

/// Fails if anything printed so far could not be written.
Result<void> flush_output();

/// "1 queue", "8 queues"
std::string counted(std::int64_t count, std::string_view noun);

}  // namespace ramjet::cli
