#include <doctest/doctest.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <filesystem>

#include "runtime/big_endian.h"
#include "store/layout.h"
#include "store/offline/lock.h"
#include "tests/offline/specimen.h"

namespace ramjet::test {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t segment_bytes = Specimen::segment_bytes;

// Where a record has its fields.
constexpr std::int64_t size_field = 0;
constexpr std::int64_t magic_field = 4;
constexpr std::int64_t queue_offset_field = 20;
constexpr std::int64_t own_offset_field = 28;
constexpr std::int64_t body_length_field = 84;
constexpr std::int64_t body_field = 88;

std::string in_quotes(const std::string& text) { return '"' + text + '"'; }

std::string cut_file(const Specimen& store, std::int64_t place) {
  return store.path("ramjet/cut/" + store::file_name_at(place));
}

/// The one finding of this kind that `verify` makes, which must exit so.
std::string only_finding(const Specimen& store, const std::string& kind, int status) {
  const Finished verified = store.run("verify", {"--json"});
  INFO(verified.output, verified.errors);
  CHECK(verified.status == status);
  const Strings lines = lines_of_kind(verified.output, kind);
  REQUIRE(lines.size() == 1);
  return lines[0];
}

/// Sends a message whose body has a record that is sound where it will lie, and claims the next
/// offset of queue 0. Two sound ones follow. Yields the number of the first.
std::size_t send_forgery(Specimen& store) {
  store.send("first");
  store.send("second");
  const std::string second = store.log_bytes(store.place(1), store.place(1) + 4);
  const std::int64_t next_place = store.place(1) + load_big_endian<std::int32_t>(second.data());
  const protocol::NewRecord forged{.topic = "orders", .body = "forged"};
  std::string body(20'000, 'x');
  protocol::encode_record(&body[10'000], forged);
  protocol::stamp(&body[10'000], 1, next_place + body_field + 10'000, wall_time_ms());
  store.send(body);
  REQUIRE(store.place(2) == next_place);
  store.send("fourth");
  store.send("fifth");
  store.node.stop();
  return 2;
}

constexpr std::uint32_t bad_byte = 200'000;

/// Has every pread() that covers that byte of a file fail, as a bad sector does.
void spoil_sector() {
  std::array<sock_filter, 12> filter{{
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_preadv2, 0, 1),  // It only tries the cache.
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EAGAIN),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_pread64, 0, 7),
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, args[3])),
      BPF_JUMP(BPF_JMP | BPF_JGT | BPF_K, bad_byte, 5, 0),
      BPF_STMT(BPF_MISC | BPF_TAX, 0),
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, args[2])),
      BPF_STMT(BPF_ALU | BPF_ADD | BPF_X, 0),
      BPF_JUMP(BPF_JMP | BPF_JGT | BPF_K, bad_byte, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EIO),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  }};
  const sock_fprog program{filter.size(), filter.data()};
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program);
}

TEST_CASE("the commands refuse a store in use and a directory that is no store") {
  Specimen store;
  const ScratchDirectory other;
  write_file(other / "notes.txt", "mine");
  for (const Strings& words :
       {Strings{"verify"}, {"inspect"}, {"repair"}, {"repair", "--yes"}, {"hand-back"}}) {
    CAPTURE(words.front());
    const Finished locked = store.run(words.front(), {words.begin() + 1, words.end()});
    CHECK(locked.status == 6);
    CHECK(contains(locked.errors, "is locked"));

    for (const std::string& path : {other.path(), other / "notes.txt", other / "absent"}) {
      Launch launch{.arguments = {"store", words.front(), path}};
      launch.arguments.insert(launch.arguments.end(), words.begin() + 1, words.end());
      const Finished refused = run_program(launch);
      CHECK(refused.status == 2);
      CHECK(contains(refused.errors, path));
    }
    CHECK(contains(run_program({.arguments = {"store", words.front(), "--help"}}).output,
                   ":\n  ramjet store " + words.front()));
  }
  CHECK(!fs::exists(store.path("checkpoint")));
  CHECK(std::distance(fs::directory_iterator(other.path()), {}) == 1);
}

TEST_CASE("a sound store is verified and inspected without a change") {
  Specimen store(60);
  std::string owner = "ramjet";
  SUBCASE("Ramjet's") {}
  SUBCASE("RocketMQ's") {
    store.give_to_rocketmq();
    owner = "rocketmq";
  }
  fs::remove(store.path("lock"));
  const auto before = store.snapshot();

  const Finished verified = store.run("verify", {"--json"});
  CHECK(verified.status == 0);
  CHECK(contains(verified.errors, "checking the log"));
  CHECK(member(verified.output, "findings") == R"({"by_hand":0,"repair":0,"start":0})");
  CHECK(number(verified.output, "records") >= 60);
  CHECK(contains(store.run("repair").output, "Nothing to repair."));

  const std::string overview = store.run("inspect", {"--json", "--topic", "orders"}).output;
  const std::string summary = lines_of_kind(overview, "summary").at(0);
  CHECK(member(summary, "owner") == in_quotes(owner));
  CHECK(member(summary, "stopped_cleanly") == "true");
  CHECK(number(summary, "segment_size") == segment_bytes);
  CHECK(number(summary, "log_end") == number(verified.output, "log_end"));
  CHECK(number(summary, "oldest_time_ms") <= number(summary, "newest_time_ms"));
  CHECK(lines_of_kind(overview, "queue").at(1) ==
        R"({"kind":"queue","topic":"orders","queue":1,"min_offset":0,"max_offset":30})");

  const Strings entries = lines_of_kind(
      store.run("inspect", {"--json", "--topic=orders", "--queue=1", "--from=15", "--limit=3"})
          .output,
      "entry");
  REQUIRE(entries.size() == 3);
  CHECK(number(entries[2], "offset") == 17);
  CHECK(number(entries[2], "log_offset") == store.place(35));

  CHECK(store.run("inspect", {"--topic=other"}).status == 4);
  CHECK(store.run("inspect", {"--queue=0"}).status == 2);
  CHECK(contains(store.run("inspect", {"--topic=orders", "--queue=0", "--from=30"}).errors,
                 "only offsets 0 to 29"));
  CHECK(contains(store.run("inspect", {"--offset=1"}).errors, "no record starts at byte 1 of"));
  CHECK((store.snapshot() == before));
}

TEST_CASE("inspect shows a record, damaged or not, and no control character of it") {
  Specimen store;
  store.send("red \x1b[31m \xff", properties_of({"note", "bell \a"}));
  store.node.crash();
  const std::string offset = "--offset=" + std::to_string(store.place(0));

  const Finished shown = store.run("inspect", {offset});
  CHECK(shown.status == 0);
  CHECK(contains(shown.output, R"(red \x1b[31m \xff)"));
  CHECK(contains(shown.output, R"(note=bell \x07)"));
  const std::string overview = store.run("inspect", {"--topic=orders"}).output;
  CHECK(contains(overview, "Ramjet's, not stopped cleanly"));
  CHECK(contains(overview, "orders  0      0           1\n"));

  store.flip(store.place(0) + body_field);
  const Finished flawed = store.run("inspect", {offset, "--json"});
  CHECK(flawed.status == 5);
  CHECK(contains(member(flawed.output, "flaw"), "checksum"));
  CHECK(member(flawed.output, "topic") == in_quotes("orders"));
}

TEST_CASE("whichever field of a record is damaged, a repair gives up that record alone") {
  Specimen store(60);
  const std::map<std::size_t, std::pair<std::int64_t, std::string>> faults{
      {3, {body_field + 100, "does not match its checksum"}},
      {6, {size_field + 2, "do not add up"}},
      {9, {size_field, "cut off"}},
      {12, {magic_field, "magic number"}},
      {15, {own_offset_field + 7, "another offset"}},
      {18, {body_length_field + 3, "do not add up"}},
      {21, {queue_offset_field, "impossibly high"}},
      {34, {queue_offset_field + 7, "another queue offset"}},
  };
  std::set<std::size_t> lost;
  std::map<std::int64_t, std::string> damaged;
  for (const auto& [message, fault] : faults) {
    store.flip(store.place(message) + fault.first);
    damaged[store.place(message)] = store.log_bytes(store.place(message), store.place(message + 1));
    lost.insert(message);
  }

  const Finished verified = store.run("verify", {"--json"});
  CHECK(verified.status == 5);
  const Strings lines = lines_of_kind(verified.output, "damage");
  REQUIRE_MESSAGE(lines.size() == faults.size(), verified.output);
  for (auto line = lines.begin(); const auto& [message, fault] : faults) {
    CAPTURE(*line);
    CHECK(member(*line, "file") == in_quotes(store.segment(store.place(message))));
    CHECK(number(*line, "byte") == store.place(message) % segment_bytes);
    CHECK(number(*line, "length") == store.place(message + 1) - store.place(message));
    CHECK(contains(member(*line++, "cause"), fault.second));
  }
  const std::string both = store.run("verify", {}, [] { dup2(1, 2); }).output;
  CHECK(contains(both, "Lost: offset 1 of queue 1 of topic orders"));
  CHECK(both.ends_with("8 messages that queues are known to have had\n"));

  store.check_repair_loses(lost);
  for (const auto& [place, bytes] : damaged) CHECK((read_file(cut_file(store, place)) == bytes));
  const std::string records =
      store.run("inspect", {"--json", "--topic=orders", "--queue=1", "--limit=3", "--records"})
          .output;
  CHECK(lines_of_kind(records, "record").size() == 2);
  CHECK(lines_of_kind(records, "void") == Strings{R"({"kind":"void","offset":1})"});
}

TEST_CASE("a repair keeps all that follows a hole in the log, and uses no offset again") {
  Specimen store(60);
  std::set<std::size_t> lost;
  std::string cause;
  SUBCASE("zeros over several records") {
    store.overwrite(store.place(4), std::string(100'000, '\0'));
    lost = {4, 5, 6};
    cause = "zeros";
  }
  SUBCASE("noise from the log's first byte on") {
    store.overwrite(0, noise(50'000));
    lost = {0, 1};
    cause = "magic number";
  }
  SUBCASE("a segment's blank") {
    const std::size_t last = *store.messages_in(0, segment_bytes).rbegin();
    store.flip(2 * store.place(last) - store.place(last - 1) + magic_field);
    cause = "magic number";
  }
  SUBCASE("a missing segment") {
    fs::remove(store.segment(segment_bytes));
    lost = store.messages_in(segment_bytes, 2 * segment_bytes);
    cause = "the segment is missing";
  }
  SUBCASE("a short segment") {
    fs::resize_file(store.segment(0), store.place(20) + 5000);
    lost = store.messages_in(store.place(20), segment_bytes);
    cause = "the segment is short";
  }
  SUBCASE("the last segment, with the ends of both queues") {
    fs::remove(store.segment(2 * segment_bytes));
    lost = store.messages_in(2 * segment_bytes, INT64_MAX);
    cause = "the segment is missing";
  }
  SUBCASE("a header, with no checkpoint, mark or queue left") {
    store.overwrite(store.place(55), std::string(512, '\0'));
    fs::remove_all(store.path("ramjet"));
    fs::remove_all(store.path("consumequeue"));
    lost = {55};
    cause = "zeros";
  }
  CHECK(contains(member(only_finding(store, "damage", 5), "cause"), cause));
  store.check_repair_loses(lost);
  for (const auto& segment : fs::directory_iterator(store.path("commitlog"))) {
    CHECK(segment.file_size() == segment_bytes);
  }
}

TEST_CASE("a record whose topic is damaged is missed by its queue") {
  Specimen store(8);
  store.flip(store.place(3) + body_field + std::ssize(store.sent[3].body) + 2);
  CHECK(contains(only_finding(store, "lost_messages", 5), "name another topic"));
  store.check_repair_loses({3});
}

TEST_CASE("a sector that cannot be read costs only its own record") {
  Specimen store(10);
  const std::size_t victim = *store.messages_in(0, bad_byte).rbegin();
  const Finished repaired = store.run("repair", {"--yes", "--json"}, spoil_sector);
  REQUIRE_MESSAGE(repaired.status == 0, repaired.errors);
  CHECK(contains(lines_of_kind(repaired.output, "damage").at(0), "the disk cannot read it"));
  store.check_reports_losses(repaired.output, {victim});
  store.check_serves_all_but({victim});
}

TEST_CASE("what has expired is not counted as lost") {
  Specimen store(60);
  SUBCASE("Ramjet's") {}
  SUBCASE("RocketMQ's") { store.give_to_rocketmq(); }
  fs::remove(store.segment(0));
  std::set<std::size_t> gone = store.messages_in(0, segment_bytes);
  const std::size_t oldest = gone.size();
  CHECK(store.run("verify").status == 0);

  store.flip(store.place(oldest) + body_field);
  store.check_reports_losses(store.run("repair", {"--yes", "--json"}).output, {oldest});
  gone.insert(oldest);
  store.check_serves_all_but(gone);
}

TEST_CASE("a second repair names only the new loss, and overwrites nothing that the first kept") {
  Specimen store(6);
  store.flip(store.place(2) + body_field);
  store.check_repair_loses({2});
  const std::string kept = read_file(cut_file(store, store.place(2)));

  store.flip(store.place(2) + body_field);
  store.flip(store.place(4) + body_field);
  const Finished again = store.run("repair", {"--yes", "--json"});
  store.check_reports_losses(again.output, {4});
  CHECK((read_file(cut_file(store, store.place(2))) == kept));
  CHECK(fs::exists(cut_file(store, store.place(2)) + ".1"));
  store.check_serves_all_but({2, 4});
}

TEST_CASE("a record forged in a damaged record's body is not believed") {
  Specimen store;
  const std::size_t outer = send_forgery(store);
  const auto forget_queues = [&] { fs::remove_all(store.path("consumequeue")); };
  SUBCASE("its framing is sound") {
    store.flip(store.place(outer) + body_field);
    forget_queues();
  }
  SUBCASE("its size is wrong") {
    store.flip(store.place(outer) + size_field + 3);
    forget_queues();
  }
  SUBCASE("only its queue knows better") {
    store.overwrite(store.place(outer), std::string(512, '\0'));
  }
  CHECK(number(only_finding(store, "damage", 5), "length") ==
        store.place(outer + 1) - store.place(outer));
  store.check_repair_loses({outer});
}

TEST_CASE("a repair that is killed halfway through a stretch can be repeated") {
  Specimen store;
  const std::size_t outer = send_forgery(store);
  const std::int64_t start = store.place(outer);
  store.flip(start + body_field + 15'000);
  fs::remove_all(store.path("consumequeue"));
  const std::string damaged = store.log_bytes(start, store.place(outer + 1));

  // The kernel kills a process that writes past this byte of any file: first while it keeps the
  // stretch, then while it covers it.
  for (const rlim_t limit : {rlim_t{5000}, rlim_t{damaged.size() + 10}}) {
    const Finished killed = store.run("repair", {"--yes", "--json"}, [limit] {
      const rlimit file_size{limit, limit};
      const rlimit no_core{0, 0};
      setrlimit(RLIMIT_FSIZE, &file_size);
      setrlimit(RLIMIT_CORE, &no_core);
    });
    CHECK(killed.status != 0);
    CHECK(fs::exists(store.path("ramjet/rebuild")));
    CHECK((store.log_bytes(start, store.place(outer + 1)) == damaged) == (limit == 5000));
  }
  SUBCASE("as it is") {}
  SUBCASE("after a power cut that lost a part of the cover") {
    store.overwrite(start + 100, std::string_view(damaged).substr(100, 12'000));
  }
  store.check_repair_loses({outer});
  CHECK((read_file(cut_file(store, start)) == damaged));
  CHECK(std::distance(fs::directory_iterator(store.path("ramjet/cut")), {}) == 1);
}

TEST_CASE("a torn tail needs no repair") {
  Specimen store(4);
  const std::int64_t end = number(store.run("verify", {"--json"}).output, "log_end");
  store.overwrite(end, store.log_bytes(store.place(0), store.place(0) + body_field) + "torn");
  write_file(store.path("abort"), "");

  const std::string tail = only_finding(store, "torn_tail", 0);
  CHECK(number(tail, "log_offset") == end);
  CHECK(number(tail, "length") == body_field + 4);
  const auto before = store.snapshot();
  CHECK(contains(store.run("repair", {"--yes"}).output, "Nothing to repair."));
  CHECK((store.snapshot() == before));
  store.check_serves_all_but({});
}

TEST_CASE("what verify leaves to a start, a start mends") {
  Specimen store(60);
  const std::string queue_file = store.path("consumequeue/orders/1/" + store::file_name_at(320));
  std::string kind = "queue";
  std::string file = queue_file;
  SUBCASE("a wrong entry") {
    std::string entries = read_file(queue_file);
    entries[3 * 20 + 7] ^= 1;
    write_file(queue_file, entries);
    CHECK(number(only_finding(store, kind, 0), "first_offset") == 19);
    CHECK(number(only_finding(store, kind, 0), "last_offset") == 19);
  }
  SUBCASE("a missing file of a queue") { fs::remove(queue_file); }
  SUBCASE("a damaged checkpoint") {
    kind = "state_file";
    file = store.path("ramjet/checkpoint");
    write_file(file, noise(100));
  }
  SUBCASE("a JSON file with a good copy") {
    kind = "state_file";
    file = store.path("config/topics.json");
    fs::rename(file, file + ".bak");
    write_file(file, "{\"topicConfigTable\":\x1b[");
    CHECK(!contains(store.run("verify").output, "\x1b"));
  }
  const std::string finding = only_finding(store, kind, 0);
  CHECK(member(finding, "file") == in_quotes(file));
  CHECK(member(finding, "remedy") == in_quotes("start"));
  store.check_serves_all_but({});
}

TEST_CASE("a state file with no good copy is left to the user") {
  const Specimen store(1);
  std::string file = store.path("config/consumerOffset.json");
  SUBCASE("the consumers' offsets") {}
  SUBCASE("RocketMQ's place in the delay levels") { file = store.path("config/delayOffset.json"); }
  write_file(file, "{");
  fs::remove(file + ".bak");
  CHECK(member(only_finding(store, "state_file", 5), "remedy") == in_quotes("by_hand"));
  CHECK(store.run("repair", {"--yes"}).status == 5);
}

TEST_CASE("a deleted topic's records are no fault, even if it is made again") {
  Specimen store;
  for (int i = 0; i < 4; ++i) store.send("old");
  store.peer().call(protocol::DeleteTopicRequest{"orders"});
  SUBCASE("deleted") {}
  SUBCASE("made again") {
    store.peer().create_topic(2);
    store.send("new");
  }
  store.node.stop();
  CHECK(contains(store.run("verify").output, "The store is sound."));
}

TEST_CASE("a repair makes a store of RocketMQ's fit for takeover") {
  Specimen store(60);
  store.give_to_rocketmq();
  std::set<std::size_t> lost;
  SUBCASE("stopped cleanly") {
    lost = {10, 59};
    for (const std::size_t message : lost) store.flip(store.place(message) + body_field);
  }
  SUBCASE("killed") {
    write_file(store.path("abort"), "");
    lost = {10};
    store.overwrite(store.place(10), std::string(4096, '\0'));
  }
  SUBCASE("with a segment missing") {
    fs::remove(store.segment(segment_bytes));
    lost = store.messages_in(segment_bytes, 2 * segment_bytes);
  }
  store.node.launch();
  CHECK(store.node.process().wait_for_exit() != 0);
  store.check_repair_loses(lost);
}

TEST_CASE("a hand-back does not call a store RocketMQ's while it is in use or half repaired") {
  Specimen store(30);
  store.give_to_rocketmq();
  {
    const auto takeover = store::offline::lock_store(store.root, store::offline::Access::write);
    REQUIRE(takeover);
    CHECK(store.run("hand-back").status == 6);
  }
  CHECK(contains(store.run("hand-back").output, "RocketMQ's already"));

  store.flip(store.place(10) + body_field);
  REQUIRE(store.run("repair", {"--yes"}).status == 0);
  const Finished refused = store.run("hand-back");
  CHECK(refused.status == 1);
  CHECK(contains(refused.errors, "start Ramjet on it once"));
  store.check_serves_all_but({10});
  CHECK(contains(store.run("hand-back").output, "RocketMQ can now start"));
}

TEST_CASE("a log that RocketMQ would cut short is not handed back until it is repaired") {
  Specimen store(60);
  store.flip(store.place(55) + body_field);
  const Finished refused = store.run("hand-back");
  CHECK(refused.status == 5);
  CHECK(contains(refused.errors, store.segment(store.place(55))));
  CHECK(!fs::exists(store.path("checkpoint")));

  REQUIRE(store.run("repair", {"--yes"}).status == 0);
  CHECK(contains(store.run("hand-back").output, "RocketMQ can now start"));
  store.check_serves_all_but({55});
}

TEST_CASE("a store that a start would refuse is neither called sound nor repaired") {
  const Specimen store(4);
  store.give_to_rocketmq();
  write_file(store.path("consumequeue/000010.sst"), "");
  CHECK(contains(only_finding(store, "variant", 5), "ConsumeQueues in RocksDB"));

  store.flip(store.place(1) + body_field);
  const auto before = store.snapshot();
  CHECK(store.run("repair", {"--yes"}).status == 5);
  CHECK((store.snapshot() == before));
}

TEST_CASE("a broker that RocketMQ has named after its host is taken over") {
  Specimen store(2);
  store.give_to_rocketmq();
  write_file(store.path("config/topics.json"),
             R"({"topicConfigTable":{"mq1.example.com":{},"orders":{"perm":6,)"
             R"("readQueueNums":2,"writeQueueNums":2}}})");
  store.check_serves_all_but({});
}

TEST_CASE("the size of a lone short segment is asked for, and never guessed") {
  Specimen store(10);
  store.give_to_rocketmq();
  fs::resize_file(store.segment(0), store.place(8));
  const Finished refused = store.run("repair", {"--yes"});
  CHECK(refused.status == 1);
  CHECK(contains(refused.errors, "--segment-size"));
  CHECK(store.run("repair", {"--yes", "--segment-size=1MiB"}).status == 0);
  store.check_serves_all_but({8, 9});
}

}  // namespace
}  // namespace ramjet::test
