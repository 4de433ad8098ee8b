#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "protocol/bodies/json_writer.h"
#include "protocol/text.h"
#include "runtime/result.h"

namespace ramjet::cli {

/// Adds to standard output, which may block. The caller has made the text safe for a terminal.
void print(std::string_view text);

/// One line, with \xNN for each byte that is a control character or not UTF-8.
std::string shown(std::string_view bytes);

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

std::string time_text(std::optional<std::int64_t> time_ms);

/// Says that something was done to a topic or a group on one broker. `deed` is such as "deleted".
void print_deed(bool as_json, std::string_view kind, std::string_view name, std::string_view broker,
                std::string_view deed);

/// Fails if anything printed so far could not be written.
Result<void> flush_output();

using protocol::counted;

}  // namespace ramjet::cli
