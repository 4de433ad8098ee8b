#include "protocol/codec.h"

#include <doctest/doctest.h>

#include <nlohmann/json.hpp>
#include <random>
#include <string>
#include <vector>

#include "protocol/messages/offsets.h"
#include "protocol/messages/pull.h"
#include "protocol/messages/send.h"
#include "tests/support/frames.h"
#include "tests/support/samples.h"

namespace ramjet::protocol {
namespace {

using doctest::Contains;
using test::frame_of;
using namespace std::string_literals;

constexpr Encoding encodings[] = {Encoding::json, Encoding::binary};

class ParsedBytes {
 public:
  explicit ParsedBytes(std::string_view bytes) : received_(bytes) {}

  bool parsed() const { return received_.frame.has_value(); }
  doctest::String problem() const {
    return parsed() ? "" : received_.frame.error().message.c_str();
  }
  const Frame& frame() const {
    REQUIRE(problem() == "");
    return *received_.frame;
  }
  const Header& header() const { return frame().header; }

 private:
  test::Received received_;
};

template <typename T>
doctest::String problem_of(const Result<T>& result) {
  return result ? "" : result.error().message.c_str();
}

std::string unescaped(std::string_view json_string) {
  return std::string(
      ParsedBytes(frame_of(fmt::format(R"({{"remark":"{}"}})", json_string))).header().remark);
}

TEST_CASE("a frame's size is known from its first eight bytes") {
  const std::string frame = frame_of(test::java_send, "body");
  for (std::size_t count = 0; count <= frame.size(); ++count) {
    CHECK(frame_size(frame.substr(0, count)) == (count < 8 ? 0 : frame.size()));
  }
}

TEST_CASE("bytes that cannot start a frame are refused at once, with the cause") {
  CHECK(problem_of(frame_size("\x16")) == Contains("TLS"));
  CHECK(problem_of(frame_size("GET ")) == Contains("over the limit"));
  CHECK(problem_of(frame_size("\xFF\xFF\xFF\xFF")) == Contains("over the limit"));
  CHECK(problem_of(frame_size("\x00\xFF\xFF\xFD"s)) == Contains("over the limit"));
  CHECK(frame_size("\x00\xFF\xFF\xFC\0\0\0\2"s) == max_frame_bytes);
  CHECK(problem_of(frame_size("\0\0\0\3"s)) == Contains("no room"));
  CHECK(problem_of(frame_size("\0\0\0\x10\2\0\0\2"s)) == Contains("encoding 2"));
  CHECK(problem_of(frame_size("\0\0\0\x10\0\0\0\x0D"s)) == Contains("does not fit"));
}

TEST_CASE("the Java client's send decodes, properties unescaped") {
  const ParsedBytes received(frame_of(test::java_send, "hello"));
  CHECK(received.header().request_code() == RequestCode::send_message_v2);
  CHECK(received.header().opaque == 42);
  CHECK(received.header().version == 513);
  CHECK_FALSE(received.header().is_response());

  const SendRequest send = decode<SendRequest>(received.frame()).value();
  CHECK(send.producer_group == "producers");
  CHECK(send.topic == "orders");
  CHECK(send.queue_id == 3);
  CHECK(send.born_time_ms == 1700000000123);
  CHECK(send.flag == 7);
  CHECK(send.properties == "UNIQ_KEY\0017F0000010001\002WAIT\001true\002TAGS\001paid\002");
  CHECK_FALSE(send.max_reconsume_times);
  CHECK_FALSE(send.batch);
  CHECK(send.body == "hello");
}

TEST_CASE("the Go and C++ clients' dialects decode") {
  const ParsedBytes received(frame_of(test::dialect_send));
  CHECK(received.header().language == Language::cpp);
  CHECK(received.header().is_one_way());
  CHECK(received.header().find("unitMode") == "false");

  const SendRequest send = decode<SendRequest>(received.frame()).value();
  CHECK(send.topic == "t");
  CHECK(send.queue_id == 2);
  CHECK(send.batch);
  CHECK_FALSE(send.max_reconsume_times);
  CHECK(send.properties == "A\1b\2");

  CHECK(ParsedBytes(frame_of(R"({"language":"GO","extFields":null})")).header().language ==
        Language::go);
  CHECK(ParsedBytes(frame_of(R"({"language":"ZIG"})")).header().language == Language::other);
}

TEST_CASE("every JSON escape is undone") {
  CHECK(unescaped(R"(\"\\\/\b\f\n\r\t)") == "\"\\/\b\f\n\r\t");
  CHECK(unescaped(R"(a\u0000b)") == "a\0b"s);
  CHECK(unescaped(R"(\u00e9\u4E2D\ud83d\uDE00!)") == "é中😀!");
  CHECK(unescaped(R"(\ud83dx\ude00\ud83d\u0041)") == "?x??A");
}

TEST_CASE("a malformed JSON header is refused with the cause") {
  const auto problem = [](std::string_view header) {
    return ParsedBytes(frame_of(header)).problem();
  };
  CHECK(problem("") == Contains("expected an object"));
  CHECK(problem("{}x") == Contains("text follows"));
  CHECK(problem(R"({"code":1,})") == Contains("expected a key"));
  CHECK(problem(R"({"code":4294967296})") == Contains("32-bit"));
  CHECK(problem(R"({"remark":"\q"})") == Contains("unknown escape"));
  CHECK(problem(R"({"remark":"\u12g4"})") == Contains("four hexadecimal"));
  CHECK(problem(R"({"extFields":7})") == Contains("not an object"));
  CHECK(problem(R"({"extFields":{"a":{}}})") == Contains("expected a string"));
  CHECK(problem(R"({"x":)" + std::string(100'000, '[')) == Contains("nests too deeply"));
  for (std::size_t size = 0; size < test::java_send.size(); ++size) {
    CHECK(problem(test::java_send.substr(0, size)) == Contains("bad JSON header"));
  }
}

TEST_CASE("a header may have 64 fields and no more") {
  for (const Encoding encoding : encodings) {
    for (const std::size_t count : {64, 65}) {
      Buffer out;
      FrameWriter writer(out, {.encoding = encoding});
      for (std::size_t index = 0; index < count; ++index) writer.add_integer("key", index);
      writer.finish(0);
      const ParsedBytes received(out.view());
      if (count == 64) CHECK(received.header().find("key") == "63");
      if (count == 65) CHECK(received.problem() == Contains("over 64 fields"));
    }
  }
}

TEST_CASE("a missing or unparsable field is named") {
  const auto decoded = [](std::string_view fields) {
    const ParsedBytes received(frame_of(fmt::format(R"({{"extFields":{{{}}}}})", fields)));
    return decode<GetMaxOffsetRequest>(received.frame());
  };
  CHECK(problem_of(decoded(R"("topic":"","queueId":"1")")) == "the field topic is missing");
  CHECK(problem_of(decoded(R"("topic":"t","queueId":"1\u001b")")) ==
        R"(the field queueId is "1\u001b", not a 32-bit integer)");
  CHECK(response_code_of(decoded(R"("topic":"t","queueId":2147483648)").error()) ==
        ResponseCode::invalid_parameter);
}

TEST_CASE("a response is written as RocketMQ's peers expect it") {
  Buffer json;
  encode_response(json, {7, Encoding::json}, ResponseCode::success, "", OffsetResponse{-5});
  CHECK(json.view() == frame_of(R"({"code":0,"flag":1,"language":"JAVA","opaque":7,)"
                                R"("version":513,"extFields":{"offset":"-5"}})"));

  Buffer binary;
  encode_response(binary, {7, Encoding::binary}, ResponseCode::query_not_found, "no",
                  OffsetResponse{-5});
  const std::string header =
      "\0\x16\0\2\1\0\0\0\7\0\0\0\1\0\0\0\2no\0\0\0\x0E\0\6offset\0\0\0\2-5"s;
  CHECK(binary.view() == frame_of(header, "", Encoding::binary));
  for (std::size_t size = 0; size < header.size(); ++size) {
    CHECK_FALSE(ParsedBytes(frame_of(header.substr(0, size), "", Encoding::binary)).parsed());
  }
}

TEST_CASE("a send survives both encodings under all three codes") {
  const SendRequest sent{.topic = "orders",
                         .queue_id = 5,
                         .properties = "KEYS\1\"中\\\2",
                         .max_reconsume_times = 0,
                         .batch = true,
                         .body = "bytes"};
  for (const Encoding encoding : encodings) {
    for (const RequestCode code : {RequestCode::send_message, RequestCode::send_message_v2,
                                   RequestCode::send_batch_message}) {
      Buffer out("earlier frame");
      encode_request(out, encoding, -9, true, sent, code);
      const ParsedBytes received(out.view().substr(13));
      CHECK(received.header().opaque == -9);
      CHECK(received.header().is_one_way());
      CHECK(received.header().encoding == encoding);
      CHECK(received.header().find(code == RequestCode::send_message ? "topic" : "b") == "orders");

      const SendRequest send = decode<SendRequest>(received.frame()).value();
      CHECK(send.queue_id == 5);
      CHECK(send.properties == sent.properties);
      CHECK(send.max_reconsume_times == 0);
      CHECK(send.batch);
      CHECK(send.body == "bytes");
    }
  }
}

TEST_CASE("a head and a body written apart make the same frame") {
  const PullResponse response{.next_begin_offset = 9, .max_offset = 12, .body = "records"};
  for (const Encoding encoding : encodings) {
    Buffer whole;
    encode_response(whole, {1, encoding}, ResponseCode::success, "FOUND", response);
    Buffer apart;
    encode_response_head(apart, {1, encoding}, ResponseCode::success, "FOUND", response, 7);
    apart.append("records");
    CHECK(apart.view() == whole.view());
    CHECK(decode<PullResponse>(ParsedBytes(apart.view()).frame())->body == "records");
  }
}

TEST_CASE("an error keeps its response code, and any other becomes system_error") {
  Buffer own;
  encode_error(own, {}, fail(ResponseCode::topic_not_exist, "no {}", "topic").value());
  CHECK(ParsedBytes(own.view()).header().response_code() == ResponseCode::topic_not_exist);
  CHECK(ParsedBytes(own.view()).header().remark == "no topic");
  CHECK(response_code_of(fail(std::errc::file_exists, "errno 17").value()) ==
        ResponseCode::system_error);
}

TEST_CASE("an answer too large for a frame becomes an error") {
  Buffer out;
  encode_response(out, {}, ResponseCode::success, "",
                  BodyResponse{std::string(max_body_bytes + 1, 'x')});
  CHECK(ParsedBytes(out.view()).header().response_code() == ResponseCode::system_error);
}

TEST_CASE("a remark of any bytes is written as valid JSON in valid UTF-8") {
  std::mt19937 random(1);
  for (int round = 0; round < 500; ++round) {
    std::string remark(round == 0 ? 100'000 : random() % 40, '\0');
    for (char& byte : remark) byte = static_cast<char>(random());
    Buffer out;
    encode_error(out, {}, ResponseCode::system_error, remark);
    const auto strict = nlohmann::json::parse(out.view().substr(frame_prefix_bytes));
    CHECK(strict.value("remark", "") == ParsedBytes(out.view()).header().remark);
    CHECK(out.size() < 7 * max_remark_bytes);
  }
}

TEST_CASE("a damaged header either fails or yields views inside its frame") {
  std::mt19937 random(2);
  Buffer binary;
  encode_request(binary, Encoding::binary, 1, false, SendRequest{.topic = "t", .body = "b"});
  FrameParser parser;
  for (const std::string& original : {frame_of(test::java_send), std::string(binary.view())}) {
    int parsed = 0;
    for (int round = 0; round < 3000; ++round) {
      std::vector<char> bytes(original.begin(), original.end());
      for (int hit = 0; hit < 3; ++hit) {
        const char byte = random() % 2 == 0 ? "\"\\u{}[],:d8"[random() % 12] : char(random());
        bytes[frame_prefix_bytes + random() % (bytes.size() - frame_prefix_bytes)] = byte;
      }
      const auto frame = parser.parse(bytes);
      if (!frame) continue;
      ++parsed;
      for (const Field& field : frame->header.fields) {
        REQUIRE(field.key.data() > bytes.data());
        REQUIRE(field.value.data() + field.value.size() <= bytes.data() + bytes.size());
      }
    }
    CHECK(parsed > 0);
  }
}

}  // namespace
}  // namespace ramjet::protocol
