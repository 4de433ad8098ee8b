#include "broker/filter/sql_program.h"

#include <absl/container/inlined_vector.h>

#include <algorithm>
#include <cstring>

#include "protocol/properties.h"

namespace ramjet::broker::sql {
namespace {

/// At each level of nesting, OR, AND and = may each hold one operand, and BETWEEN two.
using Stack = absl::InlinedVector<Value, 5 * (max_nesting + 1) + 1>;

Value pop(Stack& stack) {
  const Value top = stack.back();
  stack.pop_back();
  return top;
}

Value between(bool negated, const Value& subject, const Value& low, const Value& high) {
  if (negated) {
    return either(ordered(Order::less, subject, low), ordered(Order::greater, subject, high));
  }
  return both(ordered(Order::greater_or_equal, subject, low),
              ordered(Order::less_or_equal, subject, high));
}

Value in_list(bool negated, const Value& subject, const std::vector<std::string_view>& list) {
  const auto* text = std::get_if<std::string_view>(&subject);
  if (text == nullptr) return subject;
  return std::binary_search(list.begin(), list.end(), *text) != negated;
}

/// With no text or no pattern it is false, negated or not.
Value has_pattern(Instruction test, const Value& subject, std::string_view pattern) {
  if (pattern.empty()) return false;
  const auto* text = std::get_if<std::string_view>(&subject);
  if (text == nullptr) return std::holds_alternative<Invalid>(subject) ? subject : false;
  if (test.operation == Operation::starts_with) return text->starts_with(pattern) != test.negated;
  if (test.operation == Operation::ends_with) return text->ends_with(pattern) != test.negated;
  // Unlike find(), it is linear at worst.
  const void* found = memmem(text->data(), text->size(), pattern.data(), pattern.size());
  return (found != nullptr) != test.negated;
}

/// Takes an operator's operands, and yields its result.
Value apply(const Program& program, Instruction instruction, Stack& stack) {
  const Value last = pop(stack);
  switch (instruction.operation) {
    case Operation::as_truth:
      return as_truth(last);
    case Operation::minus:
      return minus(last);
    case Operation::opposite:
      return opposite(last);
    case Operation::equal:
      return equal(pop(stack), last);
    case Operation::ordered:
      return ordered(static_cast<Order>(instruction.argument), pop(stack), last);
    case Operation::between: {
      const Value low = pop(stack);
      return between(instruction.negated, pop(stack), low, last);
    }
    case Operation::in_list:
      return in_list(instruction.negated, last, program.lists[instruction.argument]);
    case Operation::both:
      return both(pop(stack), last);
    case Operation::either:
      return either(pop(stack), last);
    default:
      return has_pattern(instruction, last,
                         std::get<std::string_view>(program.constants[instruction.argument]));
  }
}

}  // namespace

bool Program::matches(std::string_view properties) const {
  absl::InlinedVector<Value, max_property_names> values(property_indexes.size());
  for (const auto [name, value] : protocol::Properties(properties)) {
    const auto found = property_indexes.find(name);
    if (found != property_indexes.end()) values[found->second] = value;
  }

  Stack stack;
  for (std::size_t next = 0; next < instructions.size();) {
    const Instruction instruction = instructions[next++];
    switch (instruction.operation) {
      case Operation::push_constant:
        stack.push_back(constants[instruction.argument]);
        break;
      case Operation::push_property:
        stack.push_back(values[instruction.argument]);
        break;
      case Operation::jump_if_false:
      case Operation::jump_if_true:
        if (is_exactly(instruction.operation == Operation::jump_if_true, stack.back())) {
          next = instruction.argument;
        }
        break;
      default:
        stack.push_back(apply(*this, instruction, stack));
    }
  }
  return is_exactly(true, stack.back());
}

}  // namespace ramjet::broker::sql
