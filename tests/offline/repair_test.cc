// What `ramjet store repair` keeps and gives up of a damaged log.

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
#include "tests/offline/specimen.h"
#include "tests/support/text.h"

namespace ramjet::test {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t segment_bytes = Specimen::segment_bytes;

std::string cut_file(const Specimen& store, std::int64_t place) {
  return store.path("ramjet/cut/" + store::file_name_at(place));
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
  for (const auto& [place, bytes] : damaged) CHECK((contents_of(cut_file(store, place)) == bytes));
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
  CHECK(contains(member(store.only_finding("damage", 5), "cause"), cause));
  store.check_repair_loses(lost);
  for (const auto& segment : fs::directory_iterator(store.path("commitlog"))) {
    CHECK(segment.file_size() == segment_bytes);
  }
}

TEST_CASE("a record whose topic is damaged is missed by its queue") {
  Specimen store(8);
  store.flip(store.place(3) + body_field + std::ssize(store.sent[3].body) + 2);
  CHECK(contains(store.only_finding("lost_messages", 5), "name another topic"));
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
  const std::string kept = contents_of(cut_file(store, store.place(2)));
  REQUIRE(!kept.empty());

  store.flip(store.place(2) + body_field);
  store.flip(store.place(4) + body_field);
  const Finished again = store.run("repair", {"--yes", "--json"});
  store.check_reports_losses(again.output, {4});
  CHECK((contents_of(cut_file(store, store.place(2))) == kept));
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
  CHECK(number(store.only_finding("damage", 5), "length") ==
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
  CHECK((contents_of(cut_file(store, start)) == damaged));
  CHECK(std::distance(fs::directory_iterator(store.path("ramjet/cut")), {}) == 1);
}

}  // namespace
}  // namespace ramjet::test
