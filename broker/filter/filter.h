#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "protocol/tags.h"
#include "runtime/result.h"

namespace ramjet::broker {

namespace sql {
struct Program;
}

/// Which messages a subscription wants. A message must pass both parts.
struct Filter {
  /// Needs only a queue's entries.
  protocol::TagFilter tags;
  /// Needs the records themselves. Null lets all pass.
  std::shared_ptr<const sql::Program> sql;

  bool operator==(const Filter&) const = default;
};

/// One core's way from expressions to filters. It remembers SQL92 programs, because heartbeats and
/// some clients' pulls repeat their expression each time.
class FilterCompiler {
 public:
  explicit FilterCompiler(bool allows_sql) : allows_sql_(allows_sql) {}

  /// Fails with the code that clients expect for a bad or unsupported expression.
  Result<Filter> compile(std::string_view type, std::string_view expression);

 private:
  Result<Filter> compile_sql(std::string_view expression);

  const bool allows_sql_;
  std::map<std::string, std::shared_ptr<const sql::Program>, std::less<>> programs_;
  std::size_t expression_bytes_ = 0;
};

}  // namespace ramjet::broker
