#include <doctest/doctest.h>

#include <algorithm>
#include <random>
#include <set>

#include "bench/histogram.h"
#include "bench/schedule.h"
#include "bench/send_frames.h"
#include "bench/stamp.h"
#include "protocol/batch.h"
#include "protocol/codec.h"
#include "protocol/messages/send.h"
#include "protocol/properties.h"

namespace ramjet::bench {
namespace {

using namespace protocol;

constexpr Instant start{1000s};

TEST_CASE("a percentile of merged histograms is at least the true one, and under 1% above it") {
  std::mt19937_64 random(1);
  for (int round = 0; round < 50; ++round) {
    std::vector<Duration> durations;
    Histogram merged;
    for (int part = 0; part < 3; ++part) {
      Histogram histogram;
      for (auto values = 1 + random() % 100; values > 0; --values) {
        const Duration duration(random() >> (1 + random() % 63));
        const std::uint64_t times = 1 + random() % 4;
        histogram.add(duration, times);
        durations.insert(durations.end(), times, duration);
      }
      merged.merge(histogram);
    }
    std::ranges::sort(durations);

    REQUIRE(merged.count() == durations.size());
    CHECK(merged.percentile(1000) == durations.back());
    for (const unsigned per_mille : {1, 500, 900, 990, 999}) {
      std::size_t rank = 1;
      while (rank * 1000 < per_mille * durations.size()) ++rank;
      const Duration truth = durations[rank - 1];
      CHECK(merged.percentile(per_mille) >= truth);
      CHECK(merged.percentile(per_mille) - truth <= truth / 100);
    }
  }
}

TEST_CASE("a negative duration counts as zero") {
  Histogram histogram;
  histogram.add(-5us);
  CHECK(histogram.percentile(500) == 0s);
}

/// The due times of all connections, in order. Closed-loop requests are due at the start.
std::vector<Instant> due_times(const Workload& workload) {
  std::vector<Instant> times;
  for (unsigned connection = 0; connection < workload.connections; ++connection) {
    const Schedule schedule(workload, connection, start);
    for (std::uint64_t index = 0; schedule.includes(index, start); ++index) {
      times.push_back(schedule.due(index).value_or(start));
    }
  }
  std::ranges::sort(times);
  return times;
}

TEST_CASE("at a fixed rate the connections together send evenly, until the time is up") {
  std::mt19937 random(2);
  const auto up_to = [&](unsigned most) { return 1 + static_cast<unsigned>(random() % most); };
  for (int round = 0; round < 50; ++round) {
    const Workload workload{.connections = up_to(9),
                            .batch = up_to(5),
                            .rate = up_to(500),
                            .warmup = 1s,
                            .duration = 2s};
    const Duration interval = Duration(1s) * workload.batch / workload.rate;
    const std::vector<Instant> times = due_times(workload);

    CHECK(times.size() == 3 * workload.rate / workload.batch);
    Instant previous = start;
    for (const Instant time : times) {
      CHECK(std::chrono::abs(time - std::exchange(previous, time) - interval) <= 1ns);
    }
    CHECK(previous <= start + 3s);
  }
}

TEST_CASE("the connections share a number of messages exactly, rounded up to whole batches") {
  for (unsigned connections = 1; connections <= 5; ++connections) {
    for (std::uint64_t messages = 1; messages <= 20; ++messages) {
      CHECK(due_times({.connections = connections, .messages = messages}).size() == messages);
      CHECK(due_times({.connections = connections, .batch = 3, .messages = messages}).size() ==
            (messages + 2) / 3);
    }
  }
}

TEST_CASE("the schedule does not drift, however high the rate and long the run") {
  const Workload workload{.connections = 1, .rate = 999'999'937, .duration = 1000h};
  const Schedule schedule(workload, 0, start);
  const std::uint64_t requests = workload.rate * (1000h / 1s);
  CHECK(schedule.due(requests - 1) == start + 1000h);
  CHECK(schedule.includes(requests - 1, start));
  CHECK_FALSE(schedule.includes(requests, start));
}

TEST_CASE("a closed loop stops on time, and overdue sends stop soon after") {
  const Workload closed{.duration = 2s};
  CHECK(Schedule(closed, 0, start).includes(1, start + 2s - 1ns));
  CHECK_FALSE(Schedule(closed, 0, start).includes(1, start + 2s));
  CHECK(Schedule(closed, 0, start).includes(0, start + 1h));

  const Workload paced{.rate = 1000, .duration = 2s};
  CHECK(Schedule(paced, 0, start).includes(1, start + 2s));
  CHECK_FALSE(Schedule(paced, 0, start).includes(1, start + 3s));
}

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
