#pragma once

#include <cstddef>
#include <cstdint>
#include <forward_list>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "broker/filter/sql_value.h"
#include "runtime/units.h"

namespace ramjet::broker::sql {

inline constexpr std::size_t max_expression_bytes = 32_KiB;
/// Each open parenthesis, NOT and sign counts. A chain of ANDs or ORs does not.
inline constexpr std::size_t max_nesting = 100;
inline constexpr std::size_t max_property_names = 256;

/// Each takes its operands from the top of a stack, and leaves its result there.
enum class Operation : std::uint8_t {
  push_constant,
  push_property,
  as_truth,
  minus,
  opposite,
  equal,
  ordered,
  between,
  in_list,
  contains,
  starts_with,
  ends_with,
  both,
  either,
  /// The jumps leave the top as it is.
  jump_if_false,
  jump_if_true,
};

struct Instruction {
  Operation operation{};
  /// NOT came before the operator's word.
  bool negated = false;
  /// An Order; or the index of a constant, a property, a list or an instruction.
  std::uint32_t argument = 0;
};

/// A compiled SQL92 filter. It is flat, so that neither running nor destroying it recurses.
struct Program {
  /// Whether the expression is TRUE of a message with these properties. Allocates nothing.
  bool matches(std::string_view properties) const;

  std::vector<Instruction> instructions;
  std::vector<Value> constants;
  /// Each is sorted.
  std::vector<std::vector<std::string_view>> lists;
  std::map<std::string, std::uint32_t, std::less<>> property_indexes;
  /// Owns the text of the constants and the lists.
  std::forward_list<std::string> texts;
};

}  // namespace ramjet::broker::sql
