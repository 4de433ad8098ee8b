#include <doctest/doctest.h>
#include <rapidcheck.h>

#include <algorithm>
#include <cstdlib>

#include "protocol/batch.h"
#include "protocol/bodies/clients.h"
#include "protocol/bodies/registration.h"
#include "protocol/bodies/routes.h"
#include "protocol/codec.h"
#include "protocol/messages/send.h"
#include "protocol/properties.h"
#include "protocol/record.h"
#include "protocol/text.h"
#include "tests/support/frames.h"

// Inside a property, `*generator` draws a value, which RapidCheck shrinks if the property fails.

namespace ramjet::protocol {
namespace {

using test::Received;

/// RC_PARAMS="seed=N max_success=N" in the environment tries other cases.
void check_property(void (*property)()) {
  setenv("RC_PARAMS", "seed=1 max_size=40", /*overwrite=*/0);
  CHECK(rc::check(property));
}

template <typename T>
T any() {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::arbitrary<T>());
}

int below(int limit) { return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(0, limit)); }

std::string bytes() {
  const auto values = *rc::gen::arbitrary<std::vector<std::uint8_t>>();
  return {values.begin(), values.end()};
}

/// UTF-8, rich in what JSON must escape.
std::string text() {
  constexpr char32_t rare[] = {0x80,   0x9F,    0xE9,     0x7FF, 0x800, 0xD7FF,
                               0xE000, 0x10000, 0x10FFFF, '"',   '\\'};
  std::string all;
  for (const unsigned char byte : bytes()) {
    char encoded[4];
    all.append(encoded, write_utf8(encoded, byte < 0x80 ? byte : rare[byte % std::size(rare)]));
  }
  return all;
}

std::string name() { return "n" + text(); }

template <typename Draw>
auto several(Draw draw, int most = 3) {
  std::vector<decltype(draw())> items(below(most + 1));
  std::ranges::generate(items, draw);
  return items;
}

template <typename Key, typename Value>
std::map<Key, Value> table(Key (*key)(), Value (*value)()) {
  std::map<Key, Value> all;
  for (const Key& each : several(key)) all[each] = value();
  return all;
}

Encoding any_encoding() { return any<bool>() ? Encoding::json : Encoding::binary; }

/// JSON carries only text; the binary form carries anything.
std::string value_for(Encoding encoding) { return encoding == Encoding::json ? text() : bytes(); }

void check_header(Encoding encoding) {
  const std::string remark = value_for(encoding);
  const Header header{.code = any<std::int16_t>(),
                      .language = language_numbered(below(13)),
                      .version = any<std::int16_t>(),
                      .opaque = any<std::int32_t>(),
                      .flag = any<std::int32_t>(),
                      .encoding = encoding,
                      .remark = remark};
  const auto values = several([&] { return value_for(encoding); }, 8);
  Buffer out;
  FrameWriter writer(out, header);
  for (std::size_t i = 0; i < values.size(); ++i)
    writer.add_text(std::string(i + 1, 'k'), values[i]);
  writer.finish(0);

  const Received received(out.view());
  const Header& read = received.frame.value().header;
  RC_ASSERT(read.code == header.code && read.language == header.language &&
            read.version == header.version && read.opaque == header.opaque &&
            read.flag == header.flag && read.encoding == encoding && read.remark == remark);
  RC_ASSERT(read.fields.size() == values.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    RC_ASSERT(std::string(read.find(std::string(i + 1, 'k'))) == values[i]);
  }
}

TEST_CASE("any JSON header reads back the same") {
  check_property([] { check_header(Encoding::json); });
}

TEST_CASE("any binary header reads back the same") {
  check_property([] { check_header(Encoding::binary); });
}

TEST_CASE("any send reads back the same, with long keys or letters") {
  check_property([] {
    const std::string topic = name(), properties = text(), body = bytes();
    SendRequest sent{.topic = topic,
                     .queue_id = any<std::int32_t>(),
                     .born_time_ms = any<std::int64_t>(),
                     .properties = properties,
                     .batch = any<bool>(),
                     .body = body};
    if (any<bool>()) sent.max_reconsume_times = any<std::int32_t>();
    Buffer out;
    encode_request(out, any_encoding(), 1, false, sent,
                   any<bool>() ? RequestCode::send_message : RequestCode::send_message_v2);

    const Received received(out.view());
    const SendRequest read = decode<SendRequest>(received.frame.value()).value();
    RC_ASSERT(read.topic == topic && read.properties == properties && read.body == body);
    RC_ASSERT(read.queue_id == sent.queue_id && read.born_time_ms == sent.born_time_ms &&
              read.batch == sent.batch && read.max_reconsume_times == sent.max_reconsume_times);
  });
}

TEST_CASE("any frames, cut anywhere on their way, arrive whole and in order") {
  check_property([] {
    const auto sent = several(bytes, 6);
    Buffer stream;
    for (const std::string& body : sent) {
      encode_response(stream, {1, any_encoding()}, ResponseCode::success, "", BodyResponse{body});
    }

    std::vector<std::string> arrived;
    std::string pending;
    for (std::string_view rest = stream.view(); !rest.empty();) {
      const std::string_view piece = rest.substr(0, 1 + below(120));
      rest.remove_prefix(piece.size());
      pending += piece;
      for (std::size_t size; (size = frame_size(pending).value()) != 0 && size <= pending.size();) {
        arrived.emplace_back(Received(pending.substr(0, size)).frame.value().body);
        pending.erase(0, size);
      }
    }
    RC_ASSERT(arrived == sent && pending.empty());
  });
}

TEST_CASE("any record reads back the same, and no flipped bit of its body passes") {
  check_property([] {
    const std::string topic(1 + below(255), 't'), body = "b" + bytes(), properties = bytes();
    const std::string_view pieces[] = {properties, "", properties};
    const NewRecord written{topic,
                            any<std::int32_t>(),
                            any<std::int32_t>(),
                            any<std::int32_t>(),
                            any<std::int64_t>(),
                            {any<std::uint32_t>(), any<std::int32_t>()},
                            {any<std::uint32_t>(), any<std::int32_t>()},
                            any<std::int32_t>(),
                            any<std::int64_t>(),
                            body,
                            pieces};
    const std::int64_t place[] = {any<std::int64_t>(), any<std::int64_t>(), any<std::int64_t>()};
    std::string log(record_size(written), '\0');
    encode_record(log.data(), written);
    stamp(log.data(), place[0], place[1], place[2]);
    log += bytes();

    const RecordView read = parse_record(log).value();
    const auto host_of = [](HostView host) {
      return Host{load_big_endian<std::uint32_t>(host.address.data()), host.port};
    };
    RC_ASSERT(read.topic == topic && read.body == body &&
              read.properties == properties + properties);
    RC_ASSERT(read.queue_offset == place[0] && read.log_offset == place[1] &&
              read.store_time_ms == place[2]);
    RC_ASSERT(read.queue_id == written.queue_id && read.flag == written.flag &&
              read.born_time_ms == written.born_time_ms &&
              read.reconsume_times == written.reconsume_times &&
              read.prepared_transaction_offset == written.prepared_transaction_offset);
    RC_ASSERT(read.sys_flag ==
              (written.sys_flag & ~sys_flag::born_host_v6 & ~sys_flag::store_host_v6));
    RC_ASSERT(host_of(read.born_host) == written.born_host &&
              host_of(read.store_host) == written.store_host);
    RC_ASSERT(read.crc_matches());

    log[read.body.data() - log.data() + below(static_cast<int>(body.size()))] ^=
        char(1 << below(8));
    RC_ASSERT(!parse_record(log).value().crc_matches());
  });
}

TEST_CASE("any batch reads back the same") {
  check_property([] {
    using Entry = std::tuple<std::int32_t, std::string, std::string>;
    const auto written = several([] { return Entry{any<std::int32_t>(), bytes(), bytes()}; }, 6);
    Buffer out;
    for (const auto& [flag, body, properties] : written) {
      append_batch_entry(out, {flag, body, properties});
    }
    const auto batch = Batch::parse(out.view());
    RC_ASSERT(batch.has_value() == !written.empty());
    if (!batch) return;
    std::vector<Entry> read;
    for (const BatchEntry& entry : *batch)
      read.emplace_back(entry.flag, entry.body, entry.properties);
    RC_ASSERT(read == written && batch->size() == written.size());
  });
}

TEST_CASE("any properties read back the same, with or without the last separator") {
  check_property([] {
    const auto word = [] {
      std::string plain = "w" + bytes();
      std::erase_if(plain,
                    [](char c) { return c == name_value_separator || c == property_separator; });
      return plain;
    };
    const auto written = table(+word, +word);
    std::string all;
    for (const auto& [key, value] : written) {
      append_property(all, key, value);
      if (any<bool>()) all.pop_back();
    }
    std::map<std::string, std::string> read;
    for (const auto [key, value] : Properties(all)) read.emplace(key, value);
    RC_ASSERT(read == written);
  });
}

TEST_CASE("any heartbeat reads back the same") {
  check_property([] {
    const auto subscription = [] {
      return Subscription{name(), text(), any<bool>() ? "TAG" : "SQL92", any<std::int64_t>(),
                          any<bool>()};
    };
    const auto consumer = [&] {
      return ConsumerData{
          name(),      ConsumeType(below(3)), MessageModel(below(3)), ConsumeFrom(below(6)),
          any<bool>(), several(subscription)};
    };
    const Heartbeat heartbeat{name(), several(text), several(consumer), any<std::int32_t>(),
                              any<bool>()};
    RC_ASSERT(parse_heartbeat(to_json(heartbeat)).value() == heartbeat);
  });
}

TEST_CASE("any route reads back the same, with bare keys or quoted") {
  check_property([] {
    const auto broker = [] {
      return BrokerData{text(), name(), table(any<std::int64_t>, text), any<bool>(), text()};
    };
    const auto queues = [] {
      return QueueData{name(), any<std::int32_t>(), any<std::int32_t>(), below(16), below(4)};
    };
    const Route route{several(broker), several(queues), text()};
    RC_ASSERT(parse_route(to_json(route, any<bool>())).value() == route);
  });
}

TEST_CASE("any tables of topics, groups and offsets read back the same") {
  check_property([] {
    const DataVersion version{any<std::int64_t>(), any<std::int64_t>(), any<std::int64_t>()};
    TopicTable topics{.version = version, .catalog_offset = any<std::int64_t>()};
    GroupTable groups{.version = version};
    ConsumerOffsetTable offsets{.version = version};
    for (const auto& [key, number] : table(name, any<std::int32_t>)) {
      topics.topics.push_back(
          {.name = key, .read_queues = number, .attributes = table(text, text)});
      groups.groups.push_back(
          {.name = key, .consume_enable = any<bool>(), .retry_max_times = number});
      groups.forbidden[key] = table(name, any<std::int32_t>);
      offsets.entries.push_back({"t", key, table(any<std::int32_t>, any<std::int64_t>)});
    }
    RC_ASSERT(parse_topic_table(to_json(topics)).value() == topics);
    RC_ASSERT(parse_registration(encode_registration(topics, false), false).value() == topics);
    RC_ASSERT(parse_group_table(to_json(groups)).value() == groups);
    RC_ASSERT(parse_consumer_offset_table(to_json(offsets)).value() == offsets);
  });
}

}  // namespace
}  // namespace ramjet::protocol
