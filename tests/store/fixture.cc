#include "tests/store/fixture.h"

#include <filesystem>
#include <fstream>

#include "protocol/properties.h"
#include "protocol/tags.h"
#include "runtime/cross_core.h"
#include "tests/support/eventually.h"

namespace ramjet::test {

Task<Result<void>> StoreFixture::try_open() {
  auto opened =
      co_await store::Store::open(disk, options, [this] { ++failures_reported; }, parse_topics);
  if (!opened) co_return pass_on(opened);
  store = std::move(*opened);
  co_return {};
}

Task<void> StoreFixture::open() {
  if (const auto opened = co_await try_open(); !opened) FAIL(opened.error().message);
}

Task<void> StoreFixture::close() {
  if (const auto closed = co_await store->close(); !closed) FAIL(closed.error().message);
  store.reset();
}

Task<void> StoreFixture::crash() {
  disk.is_dead = true;
  const auto closed = co_await store->close();
  CHECK(!closed);
  store.reset();
  disk.is_dead = false;
}

Task<store::QueueId> StoreFixture::id_of(Queue queue) {
  co_return store::QueueId{(co_await store->open_topics({queue.topic})).front(), queue.index};
}

Task<Run> StoreFixture::append_to(Queue queue, Bodies bodies) {
  const std::string_view pieces = properties;
  store::AppendBatch batch;
  batch.begin_run(co_await id_of(queue));
  for (const std::string& body : bodies) {
    batch.add(
        {.topic = queue.topic, .queue_id = queue.index, .body = body, .properties = {&pieces, 1}},
        protocol::tag_code("red"));
  }
  co_await store->append(batch);
  if (batch.runs().front().outcome == Outcome::failed) last_failure = batch.failure();
  co_return batch.runs().front();
}

Task<Run> StoreFixture::drop(std::string topic) {
  std::string text;
  protocol::append_property(text, store::dropped_topic_property, topic);
  const std::string_view pieces = text;
  const store::QueueId journal = co_await id_of({std::string(store::catalog_topic)});
  store::AppendBatch batch;
  batch.begin_run(journal, (co_await id_of({topic})).topic);
  batch.add({.topic = store::catalog_topic, .body = topic, .properties = {&pieces, 1}}, 0);
  co_await store->append(batch);
  co_return batch.runs().front();
}

/// Also checks that each record and its entry agree.
Task<Bodies> StoreFixture::read_all_of(Queue queue) {
  const store::QueueId id = co_await id_of(queue);
  auto [next, end] = co_await store->range_of(id);

  Bodies bodies;
  while (next < end) {
    const auto entries = co_await store->entries_of(id, next, 7000);
    if (!entries) FAIL(entries.error().message);
    REQUIRE(!entries->empty());
    const auto bytes = co_await store->reader(this_core()).read(*entries);
    REQUIRE(bytes.has_value());
    std::string_view rest = bytes->view();
    for (const store::QueueEntry& entry : *entries) {
      const auto record = protocol::parse_record(rest);
      REQUIRE((record && record->crc_matches() && record->topic == queue.topic &&
               record->queue_id == queue.index && record->log_offset == entry.log_offset));
      REQUIRE((entry.is_void() ||
               (record->queue_offset == next && entry.tag_code == protocol::tag_code("red"))));
      bodies.emplace_back(entry.is_void() ? "void" : record->body);
      rest.remove_prefix(entry.size);
      ++next;
    }
  }
  co_return bodies;
}

Task<StoreFixture::Range> StoreFixture::range_of(Queue queue) {
  const auto [min, max] = co_await store->range_of(co_await id_of(std::move(queue)));
  co_return Range{min, max};
}

bool StoreFixture::has(const std::string& path) const {
  return std::filesystem::exists(directory / path);
}

std::string StoreFixture::contents_of(const std::string& path) const {
  std::string contents(std::filesystem::file_size(directory / path), '\0');
  std::ifstream(directory / path).read(contents.data(), std::ssize(contents));
  return contents;
}

void StoreFixture::overwrite(const std::string& path, std::int64_t offset,
                             std::string_view bytes) const {
  std::filesystem::create_directories(std::filesystem::path(directory / path).parent_path());
  std::fstream file(directory / path, has(path) ? std::ios::in | std::ios::out : std::ios::out);
  REQUIRE(file.seekp(offset).write(bytes.data(), std::ssize(bytes)).good());
}

void StoreFixture::remove(const std::string& path) const {
  std::filesystem::remove_all(directory / path);
}

Task<void> until(std::function<bool()> condition) {
  const Instant deadline = now() + patience;
  while (!condition()) {
    REQUIRE(now() < deadline);
    co_await sleep_for(1ms);
  }
}

}  // namespace ramjet::test
