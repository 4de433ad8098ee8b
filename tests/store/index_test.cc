#include <filesystem>
#include <random>

#include "protocol/properties.h"
#include "protocol/tags.h"
#include "store/index/key_index.h"
#include "tests/store/fixture.h"
#include "tests/support/eventually.h"

namespace ramjet::test {
namespace {

using namespace store::index;
using Offsets = std::vector<store::LogOffset>;

/// A store with an index of small files.
class IndexFixture : public StoreFixture {
 public:
  Task<void> start() {
    co_await open();
    index = std::make_unique<KeyIndex>(*store, geometry);
    co_await index->start();
  }

  Task<void> stop() {
    co_await index->stop();
    co_await close();
  }

  /// The index's files go on changing, but no note of it is saved.
  Task<void> kill() {
    disk.is_dead = true;
    co_await index->stop();
    co_await crash();
  }

  Task<store::LogOffset> put(std::string keys, std::string body = "body") {
    properties.clear();
    protocol::append_property(properties, "KEYS", keys);
    co_return (co_await append({body})).log_offset;
  }

  /// Puts records that share the key "all", and yields their offsets.
  Task<Offsets> put_many(int count) {
    Offsets offsets;
    for (int i = 0; i < count; ++i)
      offsets.push_back(co_await put(fmt::format("a{0} all b{0}", i)));
    co_return offsets;
  }

  static Query query_for(std::string key) {
    return {
        .topic = "orders", .key = std::move(key), .max_hits = 999, .deadline = now() + patience};
  }

  /// In the order of the log.
  Task<Offsets> find(Query query) {
    const auto found = co_await index->find(query);
    if (!found) FAIL(found.error().message);
    Offsets offsets;
    for (const Hit& hit : found->hits) offsets.insert(offsets.begin(), hit.log_offset);
    co_return offsets;
  }
  Task<Offsets> find(std::string key) { co_return co_await find(query_for(key)); }

  Task<std::int64_t> time_of(store::LogOffset offset) {
    co_return (co_await store->reader(this_core()).store_time_of({offset})).value();
  }

  std::vector<std::string> files() const {
    std::vector<std::string> paths;
    for (const auto& entry : std::filesystem::directory_iterator(directory / "index")) {
      paths.push_back("index/" + entry.path().filename().string());
    }
    std::ranges::sort(paths);
    return paths;
  }

  std::vector<std::string> contents() const {
    std::vector<std::string> all;
    for (const std::string& path : files()) all.push_back(contents_of(path));
    return all;
  }

  Geometry geometry{.slots = 7, .entries = 11};
  std::unique_ptr<KeyIndex> index;
};

template <typename... Numbers>
std::string bytes_of(Numbers... numbers) {
  Buffer out;
  (out.append_big_endian(numbers), ...);
  return std::string(out.view());
}

TEST_CASE("a key's hash is the absolute value of Java's, whatever its length and script") {
  const std::vector<std::string> letters{"a", "~", "\x7F", "0", "Z", "#", "é", "标", "😀", "\xFF"};
  std::mt19937 random(1);
  for (std::size_t round = 0; round < 2000; ++round) {
    std::string key;
    while (key.size() < round % 50) key += letters[random() % (round % 3 == 0 ? 10 : 6)];
    const auto expected = [](const std::string& text) {
      return static_cast<std::uint32_t>(std::abs(protocol::java_hash(text)));
    };
    CHECK(hash_of("a-long-topic", KeyKind::key, key) == expected("a-long-topic#" + key));
    CHECK(hash_of("t", KeyKind::tag, key) == expected("t#T#" + key));
  }
}

ASYNC_TEST_CASE("an index file has RocketMQ's name and bytes") {
  IndexFixture log;
  log.geometry = {.slots = 2, .entries = 6};
  co_await log.start();
  log.properties = "TAGS\x01r\x02KEYS\x01 b  c\x02UNIQ_KEY\x01u\x02";
  co_await log.append_to({"rmq_sys_ramjet_notes"}, {"skipped"});
  const store::LogOffset at = (co_await log.append_to({"t"}, {"body"})).log_offset;
  const std::int64_t time = co_await log.time_of(at);
  co_await log.stop();

  // "t#u".hashCode() is 112678, and so on.
  const std::string header = bytes_of(time, time, at, at, 2, 5);
  const std::string unused(20, '\0');
  CHECK(log.contents() ==
        std::vector{header + bytes_of(4, 2) + unused + bytes_of(112'678, at, 0, 0) +
                    bytes_of(112'659, at, 0, 0) + bytes_of(112'660, at, 0, 1) +
                    bytes_of(108'253'044, at, 0, 3) + unused});
  CHECK(log.files().front().size() == std::string_view("index/20250131235959999").size());
}

ASYNC_TEST_CASE("keys are found across files and segments, and only by their own topic and kind") {
  IndexFixture log;
  co_await log.start();
  const Offsets all = co_await log.put_many(12);
  Offsets large;
  for (const std::size_t bytes : {700_KiB, 500_KiB, 66_KiB, 65_KiB, 300_KiB, 1_KiB, 400_KiB}) {
    large.push_back(co_await log.put("large large", std::string(bytes, 'x')));
  }
  // These two have one hash.
  const store::LogOffset collider = co_await log.put("Aa T#red");
  co_await log.put("BB");
  co_await log.append_to({"other"}, {"body"});

  for (int start = 0; start < 2; ++start) {
    CHECK(co_await log.find("all") == all);
    for (int i = 0; i < 12; ++i) CHECK(co_await log.find(fmt::format("b{}", i)) == Offsets{all[i]});
    CHECK(co_await log.find("large") == large);
    CHECK(co_await log.find("Aa") == Offsets{collider});
    CHECK((co_await log.find("BB")).size() == 1);

    Query query = log.query_for("all");
    query.max_hits = 5;
    CHECK(co_await log.find(query) == Offsets(all.end() - 5, all.end()));
    query.kind = KeyKind::tag;
    query.key = "red";
    CHECK((co_await log.find(query)).empty());
    co_await log.stop();
    CHECK(log.files().size() == 6);
    if (start == 0) co_await log.start();
  }
}

ASYNC_TEST_CASE("the index reads from the log only the keys that the writer has not handed it") {
  IndexFixture log;
  log.options.discards_log = true;
  log.geometry.entries = 100;
  co_await log.start();
  co_await log.put_many(5);
  co_await log.stop();
  const std::string file = log.contents().at(0);
  protocol::ByteReader header(file);
  CHECK(read_header(header).next_entry == 1 + 5 * 3);
}

ASYNC_TEST_CASE("an index that misses some of the writer's keys is as a rebuild would make it") {
  IndexFixture log;
  co_await log.open();
  Offsets all = co_await log.put_many(4);
  CHECK((co_await log.store->take_fresh_keys()).size() == 4);
  log.properties =
      "KEYS\x01"
      "all\x02";
  const Run run = co_await log.append({"first of a batch", "second"});
  log.index = std::make_unique<KeyIndex>(*log.store, log.geometry);
  co_await log.index->start();
  const Offsets found = co_await log.find("all");
  REQUIRE(found.size() == 6);
  all.push_back(run.log_offset);
  CHECK(std::ranges::equal(all, std::span(found).first(5)));
  co_await log.put_many(7);
  co_await log.stop();

  const std::vector<std::string> handed = log.contents();
  log.remove("index");
  log.remove("ramjet/index");
  co_await log.start();
  CHECK((co_await log.find("all")).size() == 13);
  co_await log.stop();
  CHECK(log.contents() == handed);
}

TEST_CASE("keys that wait for the index have a bound, and are taken again once it has caught up") {
  FreshKeys fresh;
  const Stretch stretch{.keys = std::vector<HashedKey>(1_MiB / sizeof(HashedKey))};
  for (int i = 0; i < 40; ++i) fresh.add(stretch);
  CHECK(fresh.take().size() <= 17);
  fresh.add(stretch);
  CHECK(fresh.take().size() == 1);
}

ASYNC_TEST_CASE("a time range holds to the millisecond") {
  IndexFixture log;
  log.geometry.entries = 3;
  co_await log.start();
  Offsets all;
  std::vector<std::int64_t> times;
  // The pause gives the second file's first entry a second that counts from the first file.
  for (const std::int64_t pause_ms : {2, 1100, 2, 2, 0}) {
    all.push_back(co_await log.put("key"));
    times.push_back(co_await log.time_of(all.back()));
    co_await until([&] { return wall_time_ms() >= times.back() + pause_ms; });
  }
  for (std::size_t first = 0; first < all.size(); ++first) {
    for (std::size_t last = first; last < all.size(); ++last) {
      Query query = log.query_for("key");
      query.begin_time_ms = times[first];
      query.end_time_ms = times[last];
      CHECK(co_await log.find(query) == Offsets(all.begin() + first, all.begin() + last + 1));
    }
  }
  Query late = log.query_for("key");
  late.deadline = now();
  const auto refused = co_await log.index->find(late);
  CHECK((!refused && refused.error().code == std::errc::timed_out));
  co_await log.stop();
}

ASYNC_TEST_CASE("a missing or damaged index is rebuilt to the same bytes") {
  IndexFixture log;
  co_await log.start();
  const Offsets all = co_await log.put_many(8);
  co_await log.stop();
  const std::vector<std::string> intact = log.contents();

  const std::int64_t entry = static_cast<std::int64_t>(log.geometry.place_of_entry(2));
  const std::vector<std::function<void()>> mishaps{
      [&] { log.remove("index"); },
      [&] { log.remove("ramjet/index"); },
      [&] { log.remove(log.files().front()); },
      [&] { log.overwrite("ramjet/index", 20, "?"); },
      [&] { log.overwrite("index/99990101000000000", 0, "stray"); },
      [&] { log.overwrite(log.files().front(), 0, "header"); },
      [&] { log.overwrite(log.files().front(), 40, std::string(28, '?')); },
      [&] { log.overwrite(log.files().front(), entry, std::string(160, '\0')); },
      [&] { log.overwrite(log.files().back(), entry, "?"); },
      [&] { log.overwrite(log.files().back(), entry + 100, "past the last entry"); },
      [&] { std::filesystem::resize_file(log.directory / log.files().back(), 100); }};
  for (std::size_t i = 0; i < mishaps.size(); ++i) {
    CAPTURE(i);
    mishaps[i]();
    co_await log.start();
    CHECK(co_await log.find("all") == all);
    co_await log.stop();
    CHECK(log.contents() == intact);
  }
}

ASYNC_TEST_CASE("files that come without a note are kept for as long as they agree with the log") {
  IndexFixture log;
  co_await log.start();
  const Offsets all = co_await log.put_many(11);
  co_await log.stop();
  const std::vector<std::string> intact = log.contents();
  REQUIRE(intact.size() == 4);

  std::vector<std::string> files;
  const std::int64_t entry = static_cast<std::int64_t>(log.geometry.place_of_entry(2));
  const std::vector<std::pair<int, std::function<void()>>> kept_after{
      {4, [] {}},
      {3, [&] { log.remove(files[3]); }},
      {1, [&] { log.remove(files[1]); }},
      {0, [&] { log.remove(files[0]); }},
      {2, [&] { log.overwrite(files[2], entry, std::string(20, '\0')); }},
      {2, [&] { log.overwrite(files[2], entry + 11, "?"); }},
      {1, [&] { log.overwrite(files[1], 40, std::string(28, '\0')); }},
      {1, [&] { log.overwrite(files[1], 8, bytes_of(std::int64_t{1})); }},
      {3, [&] { log.overwrite(files[3], 36, bytes_of(3)); }},
      {3, [&] { std::filesystem::resize_file(log.directory / files[3], 200); }}};
  for (std::size_t i = 0; i < kept_after.size(); ++i) {
    CAPTURE(i);
    files = log.files();
    log.remove("ramjet/index");
    kept_after[i].second();
    co_await log.start();
    CHECK(co_await log.find("all") == all);
    co_await log.stop();
    CHECK(log.contents() == intact);
    const std::vector<std::string> after = log.files();
    CHECK(std::ranges::mismatch(files, after).in1 - files.begin() == kept_after[i].first);
  }
}

ASYNC_TEST_CASE("expired records are not found, and their files go") {
  IndexFixture log;
  log.geometry.entries = 3;
  co_await log.start();
  Offsets all;
  for (int i = 0; i < 9; ++i) all.push_back(co_await log.put("all", std::string(300_KiB, 'x')));
  CHECK(co_await log.find("all") == all);

  REQUIRE(co_await log.store->expire_below(1_MiB));
  log.index->note_expiry();
  const Offsets left(all.begin() + 3, all.end());
  CHECK(co_await log.find("all") == left);
  co_await until([&] { return log.files().size() == 4; });
  const std::vector<std::string> files = log.files();

  co_await log.kill();
  for (const char* lost : {"nothing", "ramjet/index", "index"}) {
    CAPTURE(lost);
    log.remove(lost);
    co_await log.start();
    CHECK(co_await log.find("all") == left);
    co_await log.stop();
    CHECK((log.files().front() == files.front()) == (lost != std::string_view("index")));
  }

  co_await log.start();
  log.properties.clear();
  const store::LogOffset keyless = (co_await log.append({std::string(300_KiB, 'x')})).log_offset;
  REQUIRE(co_await log.store->expire_below(keyless));
  log.index->note_expiry();
  co_await until([&] { return log.files().empty(); });
  const Offsets anew{co_await log.put("all")};
  CHECK(co_await log.find("all") == anew);
  co_await log.stop();
}

ASYNC_TEST_CASE("entries of records that a crash tore from the log do not survive") {
  IndexFixture log;
  co_await log.start();
  const store::LogOffset kept = co_await log.put("kept all");
  co_await log.stop();
  const std::vector<std::string> before = log.contents();

  co_await log.start();
  const store::LogOffset lost = co_await log.put("lost all");
  CHECK(co_await log.find("lost") == Offsets{lost});
  co_await log.kill();
  log.forget_synced_mark();
  log.overwrite(first_segment, lost, std::string(8, '\0'));

  co_await log.start();
  CHECK(co_await log.find("all") == Offsets{kept});
  co_await log.stop();
  CHECK(log.contents() == before);
}

ASYNC_TEST_CASE("crashes at any fill of a file leave the index as a rebuild would make it") {
  IndexFixture log;
  Offsets all;
  for (int life = 0; life < 8; ++life) {
    co_await log.start();
    for (const store::LogOffset offset : co_await log.put_many(1 + life % 3)) all.push_back(offset);
    CHECK(co_await log.find("all") == all);
    co_await log.kill();
  }
  co_await log.start();
  co_await log.stop();
  const std::vector<std::string> repaired = log.contents();

  log.remove("index");
  co_await log.start();
  CHECK(co_await log.index->complete());
  co_await log.stop();
  CHECK(log.contents() == repaired);
}

ASYNC_TEST_CASE("a damaged record fails the searches that meet it, and costs no rebuild") {
  IndexFixture log;
  co_await log.start();
  const Offsets all = co_await log.put_many(5);
  co_await log.stop();
  const std::vector<std::string> files = log.files();
  log.overwrite(first_segment, all[2] + 4, "????");

  co_await log.start();
  const std::string place = fmt::format("byte {} of {}", all[2], log.directory / first_segment);
  CHECK(fails_with(co_await log.index->find(log.query_for("a2")), place));
  CHECK(co_await log.find("a3") == Offsets{all[3]});
  co_await log.stop();
  CHECK(log.files() == files);
}

ASYNC_TEST_CASE("a rebuild of the index loses only the damaged record, whatever size that claims") {
  for (const std::int32_t size : {0, 200, 500'000, INT32_MAX}) {
    CAPTURE(size);
    IndexFixture log;
    co_await log.start();
    Offsets all;
    for (int i = 0; i < 9; ++i) all.push_back(co_await log.put("all", std::string(100_KiB, 'x')));
    co_await log.stop();
    log.overwrite(first_segment, all[2], bytes_of(size));
    all.erase(all.begin() + 2);
    log.remove("index");

    co_await log.start();
    CHECK(co_await log.find("all") == all);
    co_await log.stop();
  }
}

ASYNC_TEST_CASE("an index that outlives its log is emptied") {
  IndexFixture log;
  co_await log.start();
  co_await log.put_many(5);
  co_await log.stop();
  for (const char* path : {"commitlog", "consumequeue", "ramjet/checkpoint"}) log.remove(path);

  co_await log.start();
  const Offsets anew = co_await log.put_many(1);
  CHECK(co_await log.find("all") == anew);
  co_await log.stop();
  CHECK(log.files().size() == 1);
}

ASYNC_TEST_CASE("an index that cannot be written fails only searches, and then catches up") {
  IndexFixture log;
  log.overwrite("index", 0, "a file in the directory's place");
  co_await log.start();
  const Offsets all = co_await log.put_many(5);
  CHECK((co_await log.read_all()).size() == 5);
  CHECK(fails_with(co_await log.index->find(log.query_for("all")), "Not a directory"));

  log.remove("index");
  co_await until([&] { return log.has("index"); });
  CHECK(co_await log.find("all") == all);
  co_await log.stop();
}

}  // namespace
}  // namespace ramjet::test
