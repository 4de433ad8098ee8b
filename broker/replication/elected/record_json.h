#pragma once

#include <string>
#include <string_view>

#include "broker/replication/elected/machine/record.h"
#include "runtime/result.h"

// The record as etcd holds it: JSON, which an operator can read.

namespace ramjet::election {

std::string to_json(const Record& record);
Result<Record> parse_record(std::string_view json);

}  // namespace ramjet::election
