#include "broker/replication/elected/record_json.h"

#include <algorithm>
#include <charconv>

#include "protocol/bodies/json_reader.h"
#include "protocol/bodies/json_writer.h"

namespace ramjet::election {

using protocol::JsonValue;
using protocol::JsonWriter;

namespace {

constexpr std::int32_t record_version = 1;
constexpr std::size_t max_values = 16 * Record::max_members;

/// Many readers of JSON would round a number of 64 bits.
std::string to_hex(std::uint64_t number) { return fmt::format("{:016x}", number); }

void read_hex(const JsonValue& json, std::uint64_t& number) {
  std::string text;
  json.required().read(text);
  std::from_chars(text.data(), text.data() + text.size(), number, 16);
  if (text != to_hex(number)) json.reject("is not 16 hexadecimal digits");
}

void read_port(const JsonValue& json, std::uint16_t& port) {
  std::int32_t number = 0;
  json.required().read(number);
  port = static_cast<std::uint16_t>(number);
  if (port != number) json.reject("is not a port");
}

bool has_clash(const std::vector<Seat>& seats) {
  return std::ranges::any_of(seats, [&seats](const Seat& seat) {
    return std::ranges::count_if(seats, [&](const Seat& one) { return one.clashes_with(seat); }) >
           1;
  });
}

}  // namespace

static void write_value(JsonWriter& json, const Seat& seat) {
  json.object([&] {
    json.member("id", seat.id);
    json.member("store", to_hex(seat.store));
    json.member("host", seat.address.host);
    json.member("port", seat.address.client_port);
    json.member("replicationPort", seat.address.replication_port);
  });
}

static void read_value(const JsonValue& json, Seat& seat) {
  json["id"].required().read(seat.id);
  read_hex(json["store"], seat.store);
  json["host"].required().read(seat.address.host);
  read_port(json["port"], seat.address.client_port);
  read_port(json["replicationPort"], seat.address.replication_port);
  if (!seat.is_valid()) json.reject("has a member with no id or no address");
}

static void read_value(const JsonValue& json, Record& record) {
  std::int32_t version = 0;
  json["version"].required().read(version);
  if (version != record_version)
    return json["version"].reject("is not one that this release knows");

  json["epoch"].required().read(record.epoch.number);
  if (!record.epoch.is_valid()) json["epoch"].reject("is out of range");
  read_hex(json["tag"], record.epoch.tag);
  MemberId master = 0;
  json["master"].required().read(master);
  json["inSync"].required().read(record.in_sync);
  std::ranges::sort(record.in_sync, {},
                    [master](const Seat& seat) { return std::pair(seat.id != master, seat.id); });
  if (record.in_sync.empty() || record.master().id != master) {
    json["master"].reject("is not in the set");
  }
  if (has_clash(record.in_sync)) json["inSync"].reject("has an id or a store twice");
}

std::string to_json(const Record& record) {
  JsonWriter json;
  json.object([&] {
    json.member("version", record_version);
    json.member("epoch", record.epoch.number);
    json.member("tag", to_hex(record.epoch.tag));
    json.member("master", record.master().id);
    json.member("inSync", record.in_sync);
  });
  return json.text();
}

Result<Record> parse_record(std::string_view json) {
  return protocol::parse_json<Record>("the group's record in etcd", json, max_values);
}

}  // namespace ramjet::election
