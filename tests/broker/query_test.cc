#include "protocol/messages/query.h"

#include <doctest/doctest.h>

#include <filesystem>

#include "tests/broker/peer.h"
#include "tests/support/frames.h"

namespace ramjet::test {
namespace {

using namespace protocol;

QueryMessageRequest by_key(const Peer& peer, std::string key, std::string index_type = "K") {
  return {.topic = peer.topic,
          .key = std::move(key),
          .max_count = 1000,
          .end_time_ms = INT64_MAX,
          .index_type = std::move(index_type)};
}

Strings bodies_in(const Reply& reply) {
  Strings bodies;
  for (const RecordView& record : records_in(reply)) bodies.emplace_back(record.body);
  return bodies;
}

Strings found(Peer& peer, const QueryMessageRequest& query) {
  const Reply reply = peer.exchange(query);
  INFO(std::string(reply.frame().header.remark));
  REQUIRE(reply.code() == (reply.frame().body.empty() ? Code::query_not_found : Code::success));
  return bodies_in(reply);
}

Receipt send_with_keys(Peer& peer, std::string_view body, const std::string& keys) {
  return peer.send(peer.message(body, 0, properties_of({"KEYS", keys})));
}

TEST_CASE_FIXTURE(Session, "a message is found by each key, unique key and tag once acknowledged") {
  const Receipt first = send(message("first", 1, properties_of({"KEYS", "a 订单", "TAGS", "red"})));
  CHECK(found(*this, by_key(*this, "订单")) == Strings{"first"});
  const Receipt second = send(message("second", 2, properties_of({"KEYS", "a", "TAGS", "blue"})));

  CHECK(found(*this, by_key(*this, "a")) == Strings{"first", "second"});
  CHECK(found(*this, by_key(*this, first.unique_key, "U")) == Strings{"first"});
  CHECK(found(*this, by_key(*this, "blue", "T")) == Strings{"second"});
  CHECK(found(*this, by_key(*this, "blue")).empty());
  CHECK(call(by_key(*this, "a")).last_log_offset >= second.log_offset);

  QueryMessageRequest elsewhere = by_key(*this, "a");
  elsewhere.topic = "../no such topic";
  CHECK(found(*this, elsewhere).empty());
  QueryMessageRequest earlier = by_key(*this, "a");
  earlier.end_time_ms = pull(from(0, 1)).records.front().store_time_ms - 1;
  CHECK(found(*this, earlier).empty());
}

TEST_CASE_FIXTURE(Session, "a hot key yields its newest messages, within the limits") {
  Strings bodies;
  for (int i = 0; i < 1000; ++i) bodies.push_back(std::to_string(i));
  send_batch(bodies, 0, properties_of({"KEYS", "hot"}));

  QueryMessageRequest query = by_key(*this, "hot");
  CHECK(found(*this, query) == Strings(bodies.end() - 64, bodies.end()));
  query.max_count = 2;
  CHECK(found(*this, query) == Strings{"998", "999"});
  query.is_unique_key = true;
  CHECK(found(*this, query) == Strings(bodies.end() - 32, bodies.end()));

  for (const char letter : {'a', 'b', 'c'})
    send_with_keys(*this, std::string(3_MiB, letter), "big");
  std::string letters;
  for (const std::string& body : found(*this, by_key(*this, "big"))) letters += body.front();
  CHECK(letters == "bc");
}

TEST_CASE_FIXTURE(Session, "a deleted topic's messages are not found in its successor") {
  const Receipt old = send_with_keys(*this, "old", "key");
  call(DeleteTopicRequest{topic});
  CHECK(found(*this, by_key(*this, "key")).empty());
  create_topic();
  send_with_keys(*this, "new", "key");
  CHECK(found(*this, by_key(*this, "key")) == Strings{"new"});
  CHECK(refuses(ViewMessageRequest{old.log_offset}, Code::system_error, "no message"));
}

TEST_CASE("an offset yields a message only if one starts there") {
  Node node;
  Peer peer(node.start());
  peer.create_topic();
  const std::int64_t real = peer.send(peer.message("real")).log_offset;
  const Reply viewed = peer.exchange(ViewMessageRequest{real});
  CHECK(bodies_in(viewed) == Strings{"real"});

  // A perfect record, which even knows its place in the next message's body.
  std::string forged(viewed.frame().body);
  const std::int64_t carrier = real + std::ssize(forged);
  const std::int64_t inside = carrier + 88;
  stamp(forged.data(), 1, inside, wall_time_ms());
  REQUIRE(peer.send(peer.message(forged)).log_offset == carrier);
  CHECK(bodies_in(peer.exchange(ViewMessageRequest{carrier})) == Strings{forged});

  for (const std::int64_t offset : {inside, real + 1, carrier + 1'000'000, -real, INT64_MAX}) {
    CAPTURE(offset);
    CHECK(peer.refuses(ViewMessageRequest{offset}, Code::system_error, "no message"));
  }
  node.stop();
}

TEST_CASE_FIXTURE(Session, "a query with a bad field is refused, and the field named") {
  CHECK(refuses(by_key(*this, ""), Code::invalid_parameter, "key"));
  CHECK(refuses(by_key(*this, "a", "X"), Code::invalid_parameter, "indexType"));
  QueryMessageRequest query = by_key(*this, "a");
  query.max_count = -1;
  CHECK(refuses(query, Code::invalid_parameter, "maxNum"));
  send_bytes(test::frame_of(R"({"code":33,"opaque":901,"extFields":{"offset":"0x10"}})"));
  CHECK(is_refusal(reply_to(901), Code::invalid_parameter, "offset"));
}

TEST_CASE("the key index catches up after being off, after kill -9 and after its removal") {
  Node node(Settings{{"store.key_index", "false"}});
  const std::string index = node.settings.at("store.dir") + "/index";
  Strings bodies;
  const auto live = [&](const std::string& body) {
    Peer peer(node.start());
    peer.create_topic();
    send_with_keys(peer, bodies.emplace_back(body), "key");
    if (body == "off") {
      CHECK(peer.refuses(by_key(peer, "key"), Code::service_not_available, "store.key_index"));
    } else {
      CHECK(found(peer, by_key(peer, "key")) == bodies);
    }
    send_with_keys(peer, bodies.emplace_back("last words"), "key");
  };

  live("off");
  node.stop();
  CHECK(!std::filesystem::exists(index));
  node.settings.erase("store.key_index");
  live("switched on");
  node.crash();
  live("never saved");
  node.stop();
  live("saved");
  node.crash();
  live("saved in part");
  node.stop();
  CHECK(std::filesystem::remove_all(index) == 2);
  live("rebuilt");
  node.stop();
  CHECK(std::filesystem::file_size(*std::filesystem::directory_iterator(index)) == 420'000'040);
}

}  // namespace
}  // namespace ramjet::test
