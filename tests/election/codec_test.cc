#include "broker/replication/elected/codec.h"

#include <doctest/doctest.h>

#include <algorithm>

#include "broker/replication/elected/record_json.h"
#include "tests/simulation/random.h"

namespace ramjet::election {
namespace {

const Seat seat{2, 0xFEDCBA9876543210, {"broker-2.example.com", 10911, 10912}};
const Instant beat(123456789ns);

const std::vector<Message> samples{
    Hello{"DefaultCluster/broker-a", seat, 1 << 30, 2s},
    Welcome{{{{{1, 11}, 0}, {{4, 44}, 4096}}}, 1024, 8192},
    Refusal{"no"},
    Fetch{4096},
    Data{4096, 2048, beat, true, "some of the log"},
    Data{4111, 4096, beat, false, ""},
    Ack{4111, beat, true},
    AskHandover{},
    Offer{4111},
};

void append_frame(Buffer& out, const Message& message) {
  const auto* data = std::get_if<Data>(&message);
  const std::string_view bytes = data != nullptr ? data->bytes : "";
  encode(out, message, bytes.size());
  out.append(bytes);
}

std::string stream_of(const std::vector<Message>& messages) {
  Buffer out(preamble);
  for (const Message& message : messages) append_frame(out, message);
  return std::string(out.view());
}

/// Feeds the stream in pieces of that size, and yields the first error.
template <typename OnMessage>
std::string read(std::string_view stream, std::size_t piece_bytes, OnMessage on_message) {
  FrameReader reader(256);
  while (!stream.empty()) {
    const std::span<char> space = reader.space();
    REQUIRE_FALSE(space.empty());
    const std::size_t count = stream.copy(space.data(), std::min(space.size(), piece_bytes));
    stream.remove_prefix(count);
    reader.add(count);
    auto message = reader.next();
    for (; message && *message; message = reader.next()) on_message(**message);
    if (!message) return message.error().message;
  }
  return {};
}

std::string error_in(std::string_view stream) {
  return read(stream, 256, [](const Message&) { FAIL("it was taken for a message"); });
}

TEST_CASE("every message survives the link, however the stream is cut") {
  const std::string stream = stream_of(samples);
  for (std::size_t piece_bytes = 1; piece_bytes <= stream.size(); ++piece_bytes) {
    std::size_t count = 0;
    CHECK(read(stream, piece_bytes,
               [&](const Message& message) { CHECK((message == samples.at(count++))); }) == "");
    CHECK(count == samples.size());
  }
}

TEST_CASE("version 1 of the link has these bytes") {
  using namespace std::string_view_literals;
  CHECK(stream_of({Ack{258, Instant(3ns), true}}) ==
        "\x80RAMJET\1\0\0\0\x12\5\0\0\0\0\0\0\1\2\0\0\0\0\0\0\0\3\1"sv);
}

TEST_CASE("a stream from another release, or another protocol, is refused by name") {
  CHECK(error_in("\x80RAMJET\2").starts_with("it speaks version 2"));
  CHECK(error_in(std::string(8, '\0')).starts_with("it is not a member of an elected group"));
  CHECK(error_in(std::string(preamble) + "\x7F\xFF\xFF\xFF").starts_with("it sent a frame of"));
}

TEST_CASE("fields out of their range are refused") {
  for (const Message& message : std::vector<Message>{
           Fetch{-1}, Ack{.log_end = INT64_MAX}, Hello{.seat = {.id = 1}}, Welcome{},
           Welcome{.history = {{{{2, 0}, 0}, {{1, 0}, 8}}}}, Welcome{{{{{1, 0}, 0}}}, 16, 8}}) {
    CHECK(error_in(stream_of({message})) == "it sent a malformed frame");
  }
}

TEST_CASE("a damaged stream yields only messages that its bytes spell exactly") {
  simulation::Random random(1);
  int refused = 0;
  for (int round = 0; round < 5000; ++round) {
    std::string stream = stream_of(samples);
    for (int count = random.between(1, 4); count > 0; --count) {
      const auto place = random.between(preamble.size(), stream.size() - 1);
      const auto byte = static_cast<char>(random.one_of<std::uint64_t>({0, 0xFF, random.next()}));
      stream.replace(place, random.between(0U, 2U), random.between(0U, 2U), byte);
    }
    Buffer understood(preamble);
    const std::string error = read(stream, random.between(1U, 300U), [&](const Message& message) {
      append_frame(understood, message);
    });
    REQUIRE(stream.starts_with(understood.view()));
    refused += error.empty() ? 0 : 1;
  }
  CHECK(refused > 2500);
}

TEST_CASE("the record is plain JSON, and one that makes no sense is refused") {
  const Record record{{7, 0xAB}, {seat, {1, 5, {"::1", 1, 2}}}};
  const std::string json =
      R"({"version":1,"epoch":7,"tag":"00000000000000ab","master":2,"inSync":[)"
      R"({"id":2,"store":"fedcba9876543210","host":"broker-2.example.com","port":10911,)"
      R"("replicationPort":10912},)"
      R"({"id":1,"store":"0000000000000005","host":"::1","port":1,"replicationPort":2}]})";
  CHECK(to_json(record) == json);
  CHECK((parse_record(json) == record));

  for (const auto& [good, bad] :
       std::vector<std::pair<std::string, std::string>>{{R"("version":1)", R"("version":2)"},
                                                        {R"("epoch":7)", R"("epoch":0)"},
                                                        {R"("master":2)", R"("master":3)"},
                                                        {R"("id":1)", R"("id":2)"},
                                                        {R"("port":1,)", R"("port":65536,)"},
                                                        {"00ab", "00xy"},
                                                        {"inSync", "other"},
                                                        {"]}", "]"}}) {
    CAPTURE(bad);
    CHECK_FALSE(parse_record(std::string(json).replace(json.find(good), good.size(), bad)));
  }
}

}  // namespace
}  // namespace ramjet::election
