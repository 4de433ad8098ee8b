#pragma once

#include <string>

#include "runtime/options.h"
#include "runtime/task.h"

namespace ramjet::test {

/// The engine and cores that RAMJET_TEST_ENGINE and RAMJET_TEST_CORES name; io_uring and 2 if
/// unset.
RuntimeOptions runtime_options();

/// Whether RAMJET_TEST_IO is "direct": then every store that a fixture opens has direct writes.
bool has_direct_writes();

/// Runs a test's body on core 0 of a fresh runtime. A failed REQUIRE inside it ends the process.
void run(Task<void> body);

/// A fresh directory that is removed, with all in it, at the end.
class ScratchDirectory {
 public:
  ScratchDirectory();
  ScratchDirectory(const ScratchDirectory&) = delete;
  ScratchDirectory& operator=(const ScratchDirectory&) = delete;
  ~ScratchDirectory();

  const std::string& path() const { return path_; }
  std::string operator/(const std::string& name) const { return path_ + "/" + name; }

 private:
  std::string path_;
};

}  // namespace ramjet::test

/// A test whose body is a coroutine.
#define ASYNC_TEST_CASE(name) RAMJET_ASYNC_TEST_CASE(name, DOCTEST_ANONYMOUS(async_test_))
#define RAMJET_ASYNC_TEST_CASE(name, body)         \
  static ::ramjet::Task<void> body();              \
  TEST_CASE(name) { ::ramjet::test::run(body()); } \
  static ::ramjet::Task<void> body()
