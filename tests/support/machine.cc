#include "tests/support/machine.h"

#include <doctest/doctest.h>

#include <cstdlib>
#include <filesystem>
#include <string_view>

#include "runtime/runtime.h"

namespace ramjet::test {

RuntimeOptions runtime_options() {
  const char* engine = std::getenv("RAMJET_TEST_ENGINE");
  const char* cores = std::getenv("RAMJET_TEST_CORES");
  const bool epoll = engine != nullptr && std::string_view(engine) == "epoll";
  return {.cores = cores != nullptr ? static_cast<unsigned>(std::stoul(cores)) : 2,
          .engine = epoll ? Engine::epoll : Engine::io_uring};
}

bool has_direct_writes() {
  const char* io = std::getenv("RAMJET_TEST_IO");
  return io != nullptr && std::string_view(io) == "direct";
}

void run(Task<void> body) {
  const auto runtime = Runtime::create(runtime_options());
  if (!runtime) FAIL(runtime.error().message);
  (*runtime)->run(std::move(body));
}

ScratchDirectory::ScratchDirectory()
    : path_(std::filesystem::temp_directory_path() / "ramjet-test-XXXXXX") {
  REQUIRE(mkdtemp(path_.data()) != nullptr);
}

ScratchDirectory::~ScratchDirectory() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace ramjet::test
