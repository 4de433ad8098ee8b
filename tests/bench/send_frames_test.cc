#include "bench/send_frames.h"

#include <doctest/doctest.h>

#include <set>
#include <vector>

#include "bench/stamp.h"
#include "protocol/batch.h"
#include "protocol/codec.h"
#include "protocol/messages/send.h"
#include "protocol/properties.h"

namespace ramjet::bench {
namespace {

using namespace protocol;

std::vector<BatchEntry> messages_of(const SendRequest& request) {
  if (!request.batch) return {{.body = request.body, .properties = request.properties}};
  std::vector<BatchEntry> entries;
  const Batch batch = Batch::parse(request.body).value();
  for (const BatchEntry& entry : batch) entries.push_back(entry);
  return entries;
}

void check_frames(const Workload& workload) {
  constexpr std::uint64_t run = 0x9999'9999'9999'9999;
  std::set<std::string> keys;
  for (const std::uint8_t source : {0, 255}) {
    SendFrames frames(workload, run, source);
    for (const std::size_t queue : {0, 9, 10, 15}) {
      const SendFrames::Send send{
          SendFrames::first_opaque + static_cast<std::int32_t>(queue * 4369), queue, now() + 1h};
      const std::int64_t due_ms = wall_time_ms() + 1h / 1ms;
      Buffer bytes;
      frames.append(bytes, send);
      FrameParser parser;
      const Frame frame = parser.parse(bytes.span()).value();
      const auto request = decode<SendRequest>(frame).value();

      CHECK(frame.header.code == (workload.batch == 1 ? 310 : 320));
      CHECK(frame.header.encoding == workload.encoding);
      CHECK(frame.header.opaque == send.opaque);
      std::multiset<std::string_view> letters;
      for (const Field& field : frame.header.fields) letters.insert(field.key);
      CHECK(letters ==
            decltype(letters){"a", "b", "c", "d", "e", "f", "g", "h", "i", "j", "k", "m", "n"});
      CHECK(request.topic == workload.topic);
      CHECK(request.queue_id == queue);
      CHECK(std::abs(request.born_time_ms - due_ms) < 60'000);

      for (const BatchEntry& message : messages_of(request)) {
        const Properties properties(message.properties);
        const std::string_view key = properties.find(property::unique_key);
        CHECK(key.size() == 32);
        CHECK(key.find_first_not_of("0123456789ABCDEF") == key.npos);
        keys.emplace(key);
        CHECK(properties.find(property::wait) == "true");
        CHECK(properties.find(property::tags) == "TagA");
        CHECK(message.body.size() == workload.size);
        CHECK(Stamp::of(message.body).value().run == run);
        CHECK(Stamp::of(message.body).value().due == send.due);
      }
    }
  }
  CHECK(keys.size() == 8 * workload.batch);
}

TEST_CASE("patched frames are the Java client's sends, and each message has a key of its own") {
  // The name and the run hold what the places to patch are found by.
  const std::string topic = "100000_9999999999999_UNIQ_KEY_SSSSSSSSSSSSSSSS";
  for (const Encoding encoding : {Encoding::json, Encoding::binary}) {
    for (const unsigned batch : {1, 5}) {
      CAPTURE(encoding);
      CAPTURE(batch);
      check_frames({.topic = topic, .encoding = encoding, .size = 16, .batch = batch});
    }
  }
}

TEST_CASE("a timer asks for a whole millisecond within its spread, and its stamp names the same") {
  const Workload workload{.topic = "9999999999999", .delay = 1h, .spread = 10s};
  SendFrames frames(workload, 0x9999'9999'9999'9999, 0);
  std::set<std::int64_t> times;
  const std::int64_t earliest_ms = wall_time_ms() + 1h / 1ms;
  const Instant send_due = now();
  std::optional<Duration> clock_difference;
  for (int i = 0; i < 100; ++i) {
    Buffer bytes;
    frames.append(bytes, {.due = send_due});
    FrameParser parser;
    const auto request = decode<SendRequest>(parser.parse(bytes.span()).value()).value();
    const std::int64_t due_ms =
        std::stoll(std::string(Properties(request.properties).find(property::timer_deliver_ms)));
    const Instant due = Stamp::of(request.body).value().due;

    CHECK(due_ms >= earliest_ms);
    CHECK(due >= send_due + 1h);
    CHECK(due < send_due + 1h + 10s + 1ms);
    const Duration difference = due_ms * 1ms - due.time_since_epoch();
    CHECK(std::exchange(clock_difference, difference).value_or(difference) == difference);
    times.insert(due_ms);
  }
  CHECK(times.size() > 90);
}

}  // namespace
}  // namespace ramjet::bench
