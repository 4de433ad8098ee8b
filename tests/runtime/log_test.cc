#include "runtime/log.h"

#include <doctest/doctest.h>
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "runtime/descriptor.h"
#include "tests/support/eventually.h"
#include "tests/support/text.h"

namespace ramjet {
namespace {

using test::contains;

/// Makes standard error a pipe that is read only on request.
class PipedErrors {
 public:
  PipedErrors() {
    std::array<int, 2> ends{};
    REQUIRE(pipe(ends.data()) == 0);
    reader_ = Descriptor(ends[0]);
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    const Descriptor writer(ends[1]);
    dup2(writer.number(), STDERR_FILENO);
  }
  ~PipedErrors() { dup2(original_.number(), STDERR_FILENO); }

  /// All so far.
  const std::string& read() {
    std::array<char, 4096> bytes{};
    for (ssize_t count = 0; (count = ::read(reader_.number(), bytes.data(), bytes.size())) > 0;) {
      text_.append(bytes.data(), count);
    }
    return text_;
  }

  long line_count() { return std::ranges::count(read(), '\n'); }

 private:
  Descriptor original_{dup(STDERR_FILENO)};
  Descriptor reader_;
  std::string text_;
};

constexpr int flood_lines = 10'000;

void flood() {
  for (int line = 0; line < flood_lines; ++line) log::info("line {:<100}", line);
}

TEST_CASE("a stalled reader of the log blocks no writer, and later learns how much it missed") {
  PipedErrors errors;
  const log::BackgroundWriter writer;
  flood();
  REQUIRE(test::eventually([&] { return contains(errors.read(), "is not being read"); }));
  const long dropped = flood_lines - (errors.line_count() - 1);
  CHECK(contains(errors.read(), fmt::format("dropped {} log lines", dropped)));
}

TEST_CASE("a line cannot forge another, steer a terminal or be endless") {
  PipedErrors errors;
  log::error("caf\u00e9\n\x1b[2J\u009b{}", std::string(100'000, 'x'));
  CHECK(errors.line_count() == 1);
  CHECK(contains(errors.read(), "error: caf\u00e9\\x0a\\x1b[2J\\xc2\\x9bxxx"));
  CHECK(errors.read().size() < 4096);
}

TEST_CASE("a throttle counts what it holds back in the next line that it lets through") {
  PipedErrors errors;
  log::Throttle throttle;
  int warnings = 0;
  REQUIRE(test::eventually([&] {
    throttle.warn("warning {}", ++warnings);
    return errors.line_count() == 2;
  }));
  CHECK(contains(errors.read(), "warning 1\n"));
  CHECK(contains(errors.read(), fmt::format("{} (and {} more like it)", warnings, warnings - 2)));
}

TEST_CASE("a reader that never returns does not keep the log from stopping") {
  PipedErrors errors;
  {
    const log::BackgroundWriter writer;
    flood();
  }
  CHECK(errors.line_count() < flood_lines);

  const log::BackgroundWriter next_writer;
  log::info("a fresh start");
  CHECK(test::eventually([&] { return contains(errors.read(), "a fresh start"); }));
}

}  // namespace
}  // namespace ramjet
