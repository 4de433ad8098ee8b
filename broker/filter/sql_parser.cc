#include "broker/filter/sql_parser.h"

#include <algorithm>
#include <charconv>
#include <optional>
#include <utility>

#include "broker/filter/sql_lexer.h"
#include "protocol/text.h"

namespace ramjet::broker::sql {
namespace {

using Text = std::string_view;

/// What the parser knows of the operand whose instructions it has just written.
struct Operand {
  enum class Kind : std::uint8_t { number, text, boolean, null, property, negative, condition };

  Kind kind = Kind::condition;
  /// Its first token.
  Text place;
  /// For a number.
  Value value{};
};

using Kind = Operand::Kind;

constexpr std::pair<Text, Order> orders[] = {{"<", Order::less},
                                             {"<=", Order::less_or_equal},
                                             {">", Order::greater},
                                             {">=", Order::greater_or_equal}};

constexpr std::pair<Text, Operation> pattern_tests[] = {{"CONTAINS", Operation::contains},
                                                        {"STARTSWITH", Operation::starts_with},
                                                        {"ENDSWITH", Operation::ends_with}};

template <typename Container>
std::uint32_t next_index(const Container& container) {
  return static_cast<std::uint32_t>(container.size());
}

/// A method for each rule of the grammar, loosest first. All recursion passes through nested().
/// After the first error it sees only the end of the input, so that no rule needs to check for one.
class Parser {
 public:
  Parser(Text expression, Program& program)
      : expression_(expression), rest_(expression), program_(program) {}

  Result<void> run() {
    advance();
    make_condition(disjunction());
    if (token_.kind != Token::Kind::end) expected("an operator or the end");
    return outcome_;
  }

 private:
  using Rule = Operand (Parser::*)();

  Operand disjunction() {
    return chain("OR", &Parser::conjunction, Operation::jump_if_true, Operation::either);
  }

  Operand conjunction() {
    return chain("AND", &Parser::equality, Operation::jump_if_false, Operation::both);
  }

  Operand chain(Text word, Rule link, Operation shortcut, Operation join) {
    Operand left = (this->*link)();
    std::vector<std::uint32_t> shortcuts;
    while (take(word)) {
      make_condition(left);
      shortcuts.push_back(next_index(program_.instructions));
      write({shortcut});
      make_condition((this->*link)());
      write({join});
      left.kind = Kind::condition;
    }
    for (const std::uint32_t index : shortcuts) {
      program_.instructions[index].argument = next_index(program_.instructions);
    }
    return left;
  }

  Operand equality() {
    for (Operand left = comparison();; left.kind = Kind::condition) {
      bool negated = token_.is("<>");
      if (take("=") || take("<>")) {
        check_equatable(left, comparison());
      } else if (take("IS")) {
        negated = take("NOT");
        require("NULL");
        push(Null{});
      } else {
        return left;
      }
      write({Operation::equal});
      if (negated) write({Operation::opposite});
    }
  }

  Operand comparison() {
    for (Operand left = unary();; left.kind = Kind::condition) {
      if (const auto order = take_one_of(orders)) {
        check_orderable(left);
        check_orderable(unary());
        write({.operation = Operation::ordered, .argument = static_cast<std::uint32_t>(*order)});
        continue;
      }
      const bool negated = take("NOT");
      if (take("BETWEEN")) {
        bounds(left, negated);
      } else if (take("IN")) {
        list(left, negated);
      } else if (const auto test = take_one_of(pattern_tests)) {
        write({*test, negated, add_constant(text())});
      } else {
        if (negated) expected("BETWEEN, IN, CONTAINS, STARTSWITH or ENDSWITH");
        return left;
      }
    }
  }

  void bounds(const Operand& subject, bool negated) {
    const Operand low = unary();
    require("AND");
    const Operand high = unary();
    for (const Operand& operand : {subject, low, high}) check_orderable(operand);
    if (!negated && low.kind == Kind::number && high.kind == Kind::number &&
        is_exactly(true, ordered(Order::less, high.value, low.value))) {
      complain(low.place, "the lower bound is above the upper one");
    }
    write({Operation::between, negated});
  }

  void list(const Operand& subject, bool negated) {
    if (subject.kind != Kind::property) complain(subject.place, "IN needs a property on its left");
    require("(");
    std::vector<Text> items{text()};
    while (take(",")) items.push_back(text());
    require(")");
    std::ranges::sort(items);
    write({Operation::in_list, negated, next_index(program_.lists)});
    program_.lists.push_back(std::move(items));
  }

  Operand unary() {
    const Text place = token_.spelling;
    if (take("+")) return nested(place, &Parser::unary);
    if (take("-")) {
      nested(place, &Parser::unary);
      write({Operation::minus});
      return {Kind::negative, place};
    }
    if (take("NOT")) {
      make_condition(nested(place, &Parser::unary));
      write({Operation::opposite});
      return {Kind::condition, place};
    }
    if (take("(")) {
      const Operand inner = nested(place, &Parser::disjunction);
      require(")");
      return inner;
    }
    return token_.kind == Token::Kind::name ? property() : literal();
  }

  Operand nested(Text place, Rule rule) {
    if (++depth_ > max_nesting) {
      complain(place, fmt::format("the expression nests more than {} deep", max_nesting));
    }
    const Operand operand = (this->*rule)();
    --depth_;
    return operand;
  }

  Operand property() {
    const Text name = advance();
    auto& indexes = program_.property_indexes;
    const auto entry = indexes.try_emplace(std::string(name), next_index(indexes)).first;
    if (indexes.size() > max_property_names) {
      complain(name, fmt::format("more than {} properties are named", max_property_names));
    }
    write({.operation = Operation::push_property, .argument = entry->second});
    return {Kind::property, name};
  }

  Operand literal() {
    Operand operand{.place = token_.spelling};
    const auto found = [&](Kind kind, Value value) {
      operand.kind = kind;
      operand.value = value;
      push(value);
      return operand;
    };
    if (token_.kind == Token::Kind::text) return found(Kind::text, text());
    if (token_.kind == Token::Kind::integer) return found(Kind::number, integer());
    if (token_.kind == Token::Kind::real) return found(Kind::number, real());
    if (take("TRUE")) return found(Kind::boolean, true);
    if (take("FALSE")) return found(Kind::boolean, false);
    if (take("NULL")) return found(Kind::null, Null{});
    expected("a property or a value");
    return operand;
  }

  /// Its width decides which properties can be compared with it.
  Value integer() {
    const Text spelling = advance();
    const Text digits = spelling.substr(0, spelling.find_first_of("lL"));
    if (const auto narrow = protocol::parse_integer<std::int32_t>(digits)) return *narrow;
    if (const auto wide = protocol::parse_integer<std::int64_t>(digits)) return *wide;
    complain(spelling, "the integer does not fit in 64 bits");
    return Invalid{};
  }

  Value real() {
    const Text spelling = advance();
    double number = 0;
    std::from_chars(spelling.data(), spelling.data() + spelling.size(), number);
    if (number == 0) complain(spelling, "a decimal number must be from 4.9E-324 to 1.79E308");
    return number;
  }

  Text text() {
    if (token_.kind != Token::Kind::text) {
      expected("a string in single quotes");
      return {};
    }
    const Text quoted = advance();
    std::string& plain = program_.texts.emplace_front();
    for (std::size_t i = 1; i + 1 < quoted.size(); i += quoted[i] == '\'' ? 2 : 1) {
      plain += quoted[i];
    }
    return plain;
  }

  void make_condition(const Operand& operand) {
    if (operand.kind == Kind::property) {
      write({Operation::as_truth});
    } else if (operand.kind == Kind::number || operand.kind == Kind::text ||
               operand.kind == Kind::negative) {
      complain(operand.place, "expected a condition, not a value");
    }
  }

  void check_orderable(const Operand& operand) {
    if (operand.kind != Kind::number && operand.kind != Kind::property &&
        operand.kind != Kind::negative) {
      complain(operand.place, "only numbers and properties have an order");
    }
  }

  void check_equatable(const Operand& left, const Operand& right) {
    for (const Operand& operand : {left, right}) {
      if (operand.kind == Kind::null) complain(operand.place, "test for NULL with IS [NOT] NULL");
    }
    if (left.kind == Kind::boolean && (right.kind == Kind::number || right.kind == Kind::text)) {
      complain(right.place, "TRUE and FALSE cannot be compared with a number or a string");
    }
  }

  void write(Instruction instruction) { program_.instructions.push_back(instruction); }

  void push(Value value) {
    write({.operation = Operation::push_constant, .argument = add_constant(value)});
  }

  std::uint32_t add_constant(Value value) {
    program_.constants.push_back(value);
    return next_index(program_.constants) - 1;
  }

  /// Yields the token that it leaves behind.
  Text advance() {
    const Text passed = std::exchange(token_, take_token(rest_)).spelling;
    if (token_.kind == Token::Kind::unclosed_text) {
      complain(token_.spelling, "the string is never closed");
    } else if (token_.kind == Token::Kind::unclosed_comment) {
      complain(token_.spelling, "the comment is never closed");
    }
    return passed;
  }

  bool take(Text word) {
    if (!token_.is(word)) return false;
    advance();
    return true;
  }

  template <typename Meaning, std::size_t count>
  std::optional<Meaning> take_one_of(const std::pair<Text, Meaning> (&words)[count]) {
    for (const auto& [word, meaning] : words) {
      if (take(word)) return meaning;
    }
    return std::nullopt;
  }

  void require(Text word) {
    if (!take(word)) expected(fmt::format("\"{}\"", word));
  }

  void expected(Text what) { complain(token_.spelling, fmt::format("expected {}", what)); }

  void complain(Text place, Text complaint) {
    if (outcome_) outcome_ = fail(std::errc::invalid_argument, "{} {}", complaint, where(place));
    rest_.remove_prefix(rest_.size());
    token_ = {Token::Kind::end, rest_};
  }

  std::string where(Text place) const {
    const auto offset = static_cast<std::size_t>(place.data() - expression_.data());
    if (offset == expression_.size()) return "(at the end)";
    std::size_t character = 1;
    for (Text before = expression_.substr(0, offset); !before.empty(); ++character) {
      protocol::take_utf8(before);
    }
    return fmt::format("(at character {}: {})", character,
                       protocol::excerpt(expression_.substr(offset)));
  }

  const Text expression_;
  Text rest_;
  Token token_;
  Program& program_;
  std::size_t depth_ = 0;
  Result<void> outcome_;
};

}  // namespace

Result<std::shared_ptr<const Program>> compile(std::string_view expression) {
  if (expression.size() > max_expression_bytes) {
    return fail(std::errc::invalid_argument, "the expression takes {} bytes, and the limit is {}",
                expression.size(), max_expression_bytes);
  }
  auto program = std::make_shared<Program>();
  if (const auto parsed = Parser(expression, *program).run(); !parsed) return pass_on(parsed);
  return program;
}

}  // namespace ramjet::broker::sql
