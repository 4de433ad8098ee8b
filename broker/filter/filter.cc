#include "broker/filter/filter.h"

#include "broker/filter/sql_parser.h"
#include "protocol/codes.h"
#include "protocol/text.h"

namespace ramjet::broker {
namespace {

using protocol::ResponseCode;

/// Past either, it starts afresh. Subscriptions keep their own programs.
constexpr std::size_t max_remembered_programs = 1024;
constexpr std::size_t max_remembered_bytes = 256_KiB;

}  // namespace

Result<Filter> FilterCompiler::compile(std::string_view type, std::string_view expression) {
  if (type.empty() || type == "TAG") {
    auto tags = protocol::TagFilter::parse(expression);
    if (!tags) return pass_on(tags);
    return Filter{.tags = std::move(*tags)};
  }
  if (type == "SQL92") return compile_sql(expression);
  return fail(ResponseCode::system_error,
              "filters of type {} are not supported by Ramjet: use TAG or SQL92",
              protocol::excerpt(type));
}

Result<Filter> FilterCompiler::compile_sql(std::string_view expression) {
  if (!allows_sql_) {
    return fail(ResponseCode::system_error, "SQL92 filters are turned off by broker.sql_filters");
  }
  if (const auto known = programs_.find(expression); known != programs_.end()) {
    return Filter{.sql = known->second};
  }
  const auto program = sql::compile(expression);
  if (!program) {
    return fail(ResponseCode::subscription_parse_failed, "bad SQL92 filter: {}",
                program.error().message);
  }
  expression_bytes_ += expression.size();
  if (programs_.size() == max_remembered_programs || expression_bytes_ > max_remembered_bytes) {
    programs_.clear();
    expression_bytes_ = expression.size();
  }
  programs_.emplace(expression, *program);
  return Filter{.sql = *program};
}

}  // namespace ramjet::broker
