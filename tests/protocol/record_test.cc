#include "protocol/record.h"

#include <absl/strings/escaping.h>
#include <doctest/doctest.h>

#include <string>

#include "protocol/batch.h"
#include "protocol/codes.h"
#include "protocol/names.h"
#include "protocol/properties.h"
#include "protocol/tags.h"

namespace ramjet::protocol {
namespace {

constexpr std::string_view property_pieces[] = {"A\1b", "\2", "", "C\1d"};

NewRecord sample(std::string_view topic = "T") {
  return {.topic = topic,
          .queue_id = 1,
          .flag = 2,
          .sys_flag = sys_flag::compressed | sys_flag::born_host_v6,
          .born_time_ms = 3,
          .born_host = {0x0A000001, 4},
          .store_host = {0x7F000001, 10911},
          .reconsume_times = 5,
          .prepared_transaction_offset = 6,
          .body = "123456789",
          .properties = property_pieces};
}

std::string encoded(const NewRecord& record) {
  std::string bytes(record_size(record), '\xEE');
  REQUIRE(encode_record(bytes.data(), record) - bytes.data() == bytes.size());
  return bytes;
}

TEST_CASE("a record has RocketMQ's layout, byte for byte") {
  std::string bytes = encoded(sample());
  stamp(bytes.data(), 7, 8, 9);
  CHECK(absl::BytesToHexString(bytes) ==
        "0000006c"                    // Size.
        "daa320a7"                    // Magic.
        "4bf43926"                    // CRC-32's check value, masked.
        "0000000100000002"            // Queue and flag.
        "0000000000000007"            // Queue offset.
        "0000000000000008"            // Log offset.
        "00000001"                    // System flag.
        "0000000000000003"            // Born time.
        "0a00000100000004"            // Born host.
        "0000000000000009"            // Store time.
        "7f00000100002a9f"            // Store host.
        "00000005"                    // Reconsume times.
        "0000000000000006"            // Prepared transaction offset.
        "00000009313233343536373839"  // Body.
        "0154"                        // Topic.
        "000741016202430164"          // Properties.
  );
}

TEST_CASE("a record parses to what was written, in V2 only if its topic needs it") {
  for (const std::size_t topic_bytes : {127, 128, 255}) {
    const std::string topic(topic_bytes, 't');
    std::string bytes = encoded(sample(topic));
    stamp(bytes.data(), 7, 8, 9);
    CHECK(load_big_endian<std::uint32_t>(&bytes[4]) ==
          (topic_bytes > 127 ? record_magic_v2 : record_magic_v1));

    const std::string log = bytes + "next record";
    const RecordView record = parse_record(log).value();
    CHECK(record.bytes == bytes);
    CHECK(record.topic == topic);
    CHECK(record.queue_id == 1);
    CHECK(record.flag == 2);
    CHECK(record.born_time_ms == 3);
    CHECK(record.born_host.port == 4);
    CHECK(record.reconsume_times == 5);
    CHECK(record.prepared_transaction_offset == 6);
    CHECK(record.queue_offset == 7);
    CHECK(record.log_offset == 8);
    CHECK(record.store_time_ms == 9);
    CHECK(record.body == "123456789");
    CHECK(record.properties == "A\1b\2C\1d");
    CHECK(record.crc_matches());
  }
}

TEST_CASE("a record with IPv6 hosts is stamped and parsed") {
  std::string bytes = encoded(sample());
  bytes.insert(64, 12, 's').insert(48, 12, 'b');
  store_big_endian(&bytes[0], static_cast<std::int32_t>(bytes.size()));
  store_big_endian(&bytes[36], sys_flag::born_host_v6 | sys_flag::store_host_v6);
  stamp(bytes.data(), 7, 8, 9);

  const RecordView record = parse_record(bytes).value();
  CHECK(record.born_host.address.size() == 16);
  CHECK(record.born_host.port == 4);
  CHECK(record.store_time_ms == 9);
  CHECK(record.store_host.port == 10911);
  CHECK(record.topic == "T");
}

TEST_CASE("a record that is cut, padded or damaged is noticed") {
  const std::string bytes = encoded(sample());
  for (std::size_t size = 0; size < bytes.size(); ++size) {
    CHECK_FALSE(parse_record(bytes.substr(0, size)));
  }
  for (std::size_t claimed = 0; claimed < bytes.size() + 4; ++claimed) {
    std::string resized = bytes + "pad";
    store_big_endian(resized.data(), static_cast<std::int32_t>(claimed));
    CHECK(parse_record(resized).has_value() == (claimed == bytes.size()));
  }
  for (const std::size_t magic_or_length : {4, 84, 87, 97, 99, 100}) {
    std::string damaged = bytes;
    damaged[magic_or_length] ^= '\x80';
    CHECK_FALSE(parse_record(damaged));
  }
  std::string damaged = bytes;
  damaged[90] ^= 1;
  CHECK_FALSE(parse_record(damaged).value().crc_matches());
}

TEST_CASE("an offset message id is the store host and log offset in upper-case hex") {
  std::string id(offset_message_id_bytes, ' ');
  write_offset_message_id(id.data(), {0x7F000001, 10911}, 0x1ABCDEF012);
  CHECK(id == "7F00000100002A9F0000001ABCDEF012");
}

TEST_CASE("properties skip incomplete pieces, and the last duplicate wins") {
  const Properties properties("A\0011\2\2junk\2\1x\2B\1\2A\0012\2C\1x\1y");
  std::string seen;
  for (const Property property : properties) {
    seen += fmt::format("{}={};", property.name, property.value);
  }
  CHECK(seen == "A=1;A=2;C=x\1y;");
  CHECK(properties.find("A") == "2");
  CHECK(properties.find("B").empty());
}

TEST_CASE("an added property is never glued onto the one before") {
  for (std::string text : {"TAGS\1a", "TAGS\1a\2"}) {
    append_property(text, property::cluster, "x");
    CHECK(text == "TAGS\1a\2CLUSTER\1x\2");
  }
}

TEST_CASE("tag codes are Java's string hashes, sign-extended") {
  CHECK(tag_code("") == 0);
  CHECK(tag_code("TagA") == 2598919);
  CHECK(tag_code("polygenelubricants") == INT32_MIN);
  CHECK(tag_code("中文") == 0x4E2D * 31 + 0x6587);
  CHECK(tag_code("😀") == 0xD83D * 31 + 0xDE00);
  CHECK(tag_code("\xE4\xB8!") == 0xFFFD * 31 + '!');
}

TEST_CASE("a tag filter matches the tags that it names, or all") {
  CHECK(TagFilter::parse("*")->matches(0));
  CHECK(TagFilter::parse("")->matches(tag_code("any")));

  const TagFilter filter = TagFilter::parse(" z || polygenelubricants||||a b ").value();
  CHECK(filter.matches(tag_code("z")));
  CHECK(filter.matches(INT32_MIN));
  CHECK(filter.matches(tag_code("a b")));
  CHECK_FALSE(filter.matches(tag_code("a")));
  CHECK_FALSE(filter.matches(0));
  CHECK(TagFilter::parse(" || ").error().code == ResponseCode::subscription_parse_failed);
}

TEST_CASE("a batch yields its entries, and is refused if cut inside one") {
  Buffer body;
  append_batch_entry(body, {.flag = 1, .body = "a", .properties = "K\1v"});
  CHECK(absl::BytesToHexString(std::string(body.view())) ==
        "0000001a000000000000000000000001000000016100034b0176");
  const std::size_t first_bytes = body.size();
  append_batch_entry(body, {.flag = 2, .body = "bb"});

  const Batch batch = Batch::parse(body.view()).value();
  CHECK(batch.size() == 2);
  std::string seen;
  for (const BatchEntry& entry : batch) {
    seen += fmt::format("{} {} {};", entry.flag, entry.body, entry.properties);
  }
  CHECK(seen == "1 a K\1v;2 bb ;");
  for (std::size_t size = 0; size < body.size(); ++size) {
    CHECK(Batch::parse(body.view().substr(0, size)).has_value() == (size == first_bytes));
  }
}

TEST_CASE("names have RocketMQ's limits, and cannot be paths") {
  CHECK(check_topic_name("%a|Z_0-"));
  CHECK(check_topic_name(std::string(127, 'a')));
  CHECK_FALSE(check_topic_name(std::string(128, 'a')));
  CHECK(check_topic_name("%RETRY%" + std::string(248, 'a')));
  CHECK_FALSE(check_topic_name("%DLQ%" + std::string(251, 'a')));
  CHECK(check_group_name(std::string(120, 'a')));
  CHECK_FALSE(check_group_name(std::string(121, 'a')));
  for (const char* name : {"", "..", "a/b", "a b", "a@b", "é"}) {
    CHECK(check_topic_name(name).error().code == ResponseCode::invalid_parameter);
  }
  CHECK(check_group_name("a\n").error().message ==
        R"(the group name "a\u000a" may have only ASCII letters, digits and %|_-)");
}

}  // namespace
}  // namespace ramjet::protocol
