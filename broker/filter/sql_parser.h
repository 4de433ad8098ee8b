#pragma once

#include <memory>
#include <string_view>

#include "broker/filter/sql_program.h"
#include "runtime/result.h"

namespace ramjet::broker::sql {

/// Compiles an expression in RocketMQ's dialect of SQL92. Any core may run the result. An error
/// says what is wrong and where.
Result<std::shared_ptr<const Program>> compile(std::string_view expression);

}  // namespace ramjet::broker::sql
