// `ramjet message send` and `consume`.

#include <doctest/doctest.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include "protocol/messages/send.h"
#include "protocol/record.h"
#include "tests/cli/site.h"
#include "tests/support/blocking_client.h"

namespace ramjet::test {
namespace {

TEST_CASE("lines come back in the order they were sent, and a group goes on where it stopped") {
  const Served served;
  std::string lines;
  for (int number = 0; number < 300; ++number) lines += fmt::format("{}\n", number);
  CHECK(lines_of(served({"message", "send", "t"}, lines)).size() == 300);
  CHECK(served({"message", "consume", "t"}) == lines);
  CHECK(served({"message", "consume", "t", "--from", "end"}).empty());

  const Strings as_group{"message", "consume", "t", "--group", "g"};
  Launch onto_a_full_disk = served.command(as_group);
  onto_a_full_disk.set_up = [] { dup2(open("/dev/full", O_WRONLY), STDOUT_FILENO); };
  CHECK(contains(complaint(1, run_program(onto_a_full_disk)), "standard output"));

  const std::string start = served({"message", "consume", "t", "--group", "g", "--count", "3"});
  CHECK(start == "0\n1\n2\n");
  CHECK(start + served(as_group) == lines);
  CHECK(served(as_group).empty());
}

TEST_CASE("--follow prints messages as they come, and --tag chooses by text, not by hash") {
  const Served served;
  served({"message", "send", "t", "--tag", "Aa", "old"});
  Process follower(
      served.command({"message", "consume", "t", "-f", "--tag", "Aa || c", "--count", "2"}));
  follower.wait_for_output("old\n");
  served({"message", "send", "t", "--tag", "BB", "same hash"});
  served({"message", "send", "t", "untagged"});
  served({"message", "send", "t", "--tag", "c", "new"});
  CHECK(follower.wait_for_exit() == 0);
  CHECK(follower.output() == "old\nnew\n");
}

TEST_CASE("a body is safe on a terminal, exact in JSON, and expanded if it was compressed") {
  const Served served;
  served({"message", "send", "t", "--tag", "a", "--keys", "k1 k2"},
         "\xEF\xBB\xBFé\x1b[2J\r\n\r\n\x9b\xff");
  const std::string_view zlib_of_hello("\x78\x9c\xcb\x48\xcd\xc9\xc9\x07\x00\x06\x2c\x02\x15", 13);
  BlockingClient::require_success(
      BlockingClient(served.broker_port)
          .exchange(protocol::SendRequest{
              .topic = "t", .sys_flag = protocol::sys_flag::compressed, .body = zlib_of_hello}));

  CHECK(served({"message", "consume", "t"}) == "é\\x1b[2J\n\\x9b\\xff\nhello\n");
  const Strings objects = lines_of(served({"message", "consume", "t", "--json"}));
  REQUIRE(objects.size() == 3);
  CHECK(objects[0].starts_with(R"({"topic":"t","broker":"broker-a","queue":)"));
  CHECK(contains(objects[0], R"("tag":"a","keys":"k1 k2","born_time_ms":)"));
  CHECK(objects[0].ends_with(R"("body":"é\u001b[2J"})"));
  CHECK(objects[1].ends_with(R"("body_base64":"m/8="})"));
  CHECK(objects[2].ends_with(R"("body":"hello"})"));
}

TEST_CASE("each argument is one message, whatever it looks like") {
  const Served served;
  served({"message", "send", "t", "[1,2]", "consume", "--tag", "a", "two words", "--", "--json"});
  CHECK(served({"message", "consume", "t"}) == "[1,2]\nconsume\ntwo words\n--json\n");
}

TEST_CASE("a send stops at the first message that is refused, and says which") {
  const Served served({"broker.max_message_size=1KiB"});
  const Finished finished =
      served.run({"message", "send", "t", "--json", "a", std::string(2000, 'b'), "c"});
  CHECK(contains(complaint(1, finished), "message 2: "));
  CHECK(lines_of(finished.output).size() == 1);
  CHECK(contains(finished.output, R"("offset":0,"id":")"));
}

}  // namespace
}  // namespace ramjet::test
