#include <doctest/doctest.h>
#include <fmt/core.h>

#include <random>

#include "broker/filter/filter.h"
#include "broker/filter/sql_parser.h"
#include "tests/support/samples.h"

namespace ramjet::broker {
namespace {

using Expressions = std::vector<std::string>;

bool matches(const std::string& expression) {
  const auto program = sql::compile(expression);
  if (!program) FAIL(expression, ": ", program.error().message);
  return (*program)->matches(test::sql_message);
}

/// Only TRUE matches, so the others are told apart by what they do to their neighbours.
void check_all(const std::string& expected, const Expressions& expressions) {
  for (const std::string& expression : expressions) {
    CAPTURE(expression);
    const std::string found = matches(expression)                       ? "TRUE"
                              : matches("NOT (" + expression + ")")     ? "FALSE"
                              : matches("(" + expression + ") OR TRUE") ? "NULL"
                                                                        : "rejected";
    CHECK(found == expected);
  }
}

std::string error_of(const std::string& expression) {
  const auto program = sql::compile(expression);
  return program ? "none" : program.error().message;
}

std::string repeated(std::string_view text, std::size_t count) {
  std::string all;
  while (count-- > 0) all += text;
  return all;
}

TEST_CASE("a property takes the type of what it is compared with") {
  check_all("TRUE", test::true_comparisons);
  check_all("FALSE", {"n = '05'", "n = plus", "n <> 5", "n < 5", "n NOT BETWEEN 1 AND 5", "yes"});
  check_all("rejected",
            {"real > 1", "wide > 1", "word = 1", "word < 1.0", "word < n", "TRUE = yes"});
}

TEST_CASE("strings are compared exactly") {
  check_all("TRUE", test::true_of_strings);
  check_all("FALSE", {"word = 'IT''S'", "word IN ('')", "word NOT CONTAINS 's'",
                      "word ENDSWITH 'it'", "word CONTAINS ''", "word NOT CONTAINS ''"});
}

TEST_CASE("a missing property is NULL, with RocketMQ's exceptions") {
  check_all("NULL", {"N = 5", "gone <> 5", "gone > 1", "1 > gone", "gone NOT IN ('a')", "gone",
                     "gone BETWEEN 1 AND 2", "-n < 0"});
  check_all("TRUE", test::true_of_nulls);
  check_all("FALSE", {"n IS NULL", "5 = gone", "gone CONTAINS 'a'", "gone NOT STARTSWITH 'a'"});
}

TEST_CASE("logic has three values and goes from left to right") {
  check_all("TRUE", test::true_logic);
  check_all("FALSE", {"gone AND FALSE", "FALSE AND word > 1", "(TRUE OR FALSE) AND FALSE"});
  check_all("NULL", {"gone AND TRUE", "FALSE OR gone", "NOT gone", "NULL"});
  check_all("rejected", {"word > 1 OR TRUE", "gone AND word > 1", "(word > 1) IS NULL"});
}

TEST_CASE("an error says what is wrong and points at the place") {
  CHECK(error_of("a = 'é' b = 2") ==
        R"(expected an operator or the end (at character 9: "b = 2"))");
  CHECK(error_of("a != 1") == R"(expected an operator or the end (at character 3: "!= 1"))");
  CHECK(error_of("a = 'x") == R"(the string is never closed (at character 5: "'x"))");
  CHECK(error_of("a > 'x'") ==
        R"(only numbers and properties have an order (at character 5: "'x'"))");
  CHECK(error_of("(a = 1") == R"x(expected ")" (at the end))x");
  CHECK(error_of("") == "expected a property or a value (at the end)");
  for (const std::string& bad : Expressions{
           "a = NULL", "a BETWEEN 2 AND 1", "a IN (1)", "a IN ()", "'a' IN ('a')", "a > 0.0",
           "a > 1e999", "a = 9223372036854775808", "a = 01", "a LIKE 'x'", "a + 1 > 2", "1",
           "a < b < c", "TRUE = 1", "NOT 'a'", "a NOT", "a IS 1", "a = 1 /*", "a = 1)"}) {
    CAPTURE(bad);
    CHECK(error_of(bad).find(" (at ") != std::string::npos);
  }
}

TEST_CASE("an expression may reach each limit and not pass it") {
  const auto nest = [](std::size_t depth) {
    return repeated("FALSE OR TRUE AND TRUE = (", depth) + "TRUE" + repeated(")", depth);
  };
  CHECK(matches(nest(sql::max_nesting)));
  CHECK(error_of(nest(sql::max_nesting + 1)).starts_with("the expression nests more than 100"));
  for (const char* opening : {"(", "NOT ", "+", "- "}) {
    CHECK(error_of(repeated(opening, 8000) + "a").starts_with("the expression nests"));
  }

  std::string longest = repeated("n=0 OR ", 2000) + "n=5" + repeated("=TRUE", 3000);
  longest.resize(sql::max_expression_bytes, ' ');
  CHECK(matches(longest));
  CHECK(error_of(longest + " ") == "the expression takes 32769 bytes, and the limit is 32768");

  std::string names = "n = 5";
  for (std::size_t i = 1; i < sql::max_property_names; ++i)
    names.insert(0, fmt::format("p{} OR ", i));
  CHECK(matches(names));
  CHECK(error_of(names + " OR last").starts_with("more than 256 properties"));
}

TEST_CASE("an expression is compiled once, and only so many are remembered") {
  FilterCompiler compiler(true);
  const Filter first = compiler.compile("SQL92", "n = 5").value();
  CHECK(compiler.compile("SQL92", "n = 5").value().sql == first.sql);
  for (int i = 0; i < 2000; ++i) REQUIRE(compiler.compile("SQL92", fmt::format("a = {}", i)));
  CHECK(first.sql.use_count() == 1);
  CHECK(first.sql->matches(test::sql_message));
}

TEST_CASE("any run of tokens is refused with its place, or means the same in parentheses") {
  const std::vector<std::string> tokens{"n",          "real",    "word",
                                        "gone",       "yes",     "5",
                                        "0",          "1.5",     "1e",
                                        "5000000000", "'it'",    "''",
                                        "'",          "TRUE",    "NULL",
                                        "NOT",        "AND",     "OR",
                                        "IS",         "IN ('5'", "BETWEEN 1 AND",
                                        "CONTAINS",   "(",       ")",
                                        ",",          "=",       "<>",
                                        "<",          ">=",      "-",
                                        "+",          ".",       "/*",
                                        "*/",         "\xff",    std::string(1, '\0')};
  std::mt19937 random(92);
  int compiled = 0;
  for (int round = 0; round < 2000; ++round) {
    // It grows by whatever keeps it valid, so that the expressions get long.
    std::string valid = "n";
    for (int step = 0; step < 15; ++step) {
      std::string expression = valid;
      for (auto count = 1 + random() % 3; count > 0; --count) {
        expression += (random() % 4 == 0 ? "" : " ") + tokens[random() % tokens.size()];
      }
      CAPTURE(expression);
      if (const std::string error = error_of(expression); error != "none") {
        REQUIRE(error.find(" (at ") != std::string::npos);
        continue;
      }
      REQUIRE(matches(expression) == matches("NOT NOT (" + expression + "\n)"));
      valid = expression;
      ++compiled;
    }
  }
  CHECK(compiled > 1000);
}

}  // namespace
}  // namespace ramjet::broker
