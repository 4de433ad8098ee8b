#pragma once

#include <absl/strings/str_split.h>
#include <doctest/doctest.h>

#include <nlohmann/json.hpp>

#include "tests/support/process.h"

namespace ramjet::test {

using Json = nlohmann::json;

inline Launch command(const std::string& words) {
  return {.arguments = absl::StrSplit(words, ' ', absl::SkipEmpty())};
}

inline Json json_from(const Finished& finished) {
  REQUIRE_MESSAGE(finished.status == 0, finished.errors);
  return Json::parse(finished.output);
}

inline void check_failure(const Finished& finished, int status, std::string_view cause) {
  CAPTURE(finished.errors);
  CHECK(finished.status == status);
  CHECK(contains(finished.errors, cause));
  CHECK(finished.output.empty());
}

}  // namespace ramjet::test
