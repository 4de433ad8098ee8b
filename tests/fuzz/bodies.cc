#include "protocol/bodies/catalog.h"
#include "protocol/bodies/clients.h"
#include "protocol/bodies/positions.h"
#include "protocol/bodies/references.h"
#include "protocol/bodies/registration.h"
#include "protocol/bodies/routes.h"
#include "protocol/codes.h"
#include "runtime/assert.h"
#include "tests/fuzz/target.h"
#include "tests/support/samples.h"

namespace ramjet::fuzz {
namespace {

using namespace protocol;

std::string to_json(const Route& route) { return protocol::to_json(route, false); }

template <typename Body>
bool is_accepted(const Result<Body>& body) {
  RAMJET_ASSERT(body || body.error().code == ResponseCode::invalid_parameter);
  return body.has_value();
}

/// What is accepted can be written, and read back the same. State files depend on it.
template <auto parse>
void check_round_trip(std::string_view text) {
  const auto body = parse(text);
  if (is_accepted(body)) RAMJET_ASSERT(parse(to_json(*body)) == *body);
}

/// A client sends a group alone, and the broker saves it inside a table.
void check_group(std::string_view text) {
  check_round_trip<parse_group_config>(text);
  const auto group = parse_group_config(text);
  if (group) RAMJET_ASSERT(parse_group_table(to_json(GroupTable{.groups = {*group}})));
}

void check_references(std::string_view text) {
  const auto resolved = resolve_references(text);
  RAMJET_ASSERT(!resolved || resolved->starts_with('{'));
}

void check_registration(std::string_view body) {
  const auto table = parse_registration(body, false);
  if (!is_accepted(table)) return;
  const bool compressed = body.starts_with('\x78');
  RAMJET_ASSERT(parse_registration(encode_registration(*table, compressed), compressed) == *table);
}

struct Kind {
  void (*check)(std::string_view);
  Seeds samples;
};

std::vector<Kind> make_kinds() {
  const TopicTable topics{.version = {3, 0, 9},
                          .topics = {{.name = "t", .attributes = {{"k", "v"}}}},
                          .catalog_offset = 77};
  const GroupTable groups{.groups = {{.name = "g"}}, .forbidden = {{"g", {{"t", 4}}}}};
  const BrokerData broker{"c", "b", {{0, "h:1"}, {1, "h:2"}}, false, "zone"};
  const QueueLocks locks{"g", "c", {{"t", "b", 2}}};
  return {
      {check_round_trip<parse_heartbeat>,
       {std::string(test::java_heartbeat), std::string(test::cpp_heartbeat),
        std::string(test::go_heartbeat)}},
      {check_round_trip<parse_client_config>,
       {to_json(ClientConfig{"c", "g", {"t", "a > 1", "SQL92"}})}},
      {check_round_trip<parse_consumer_list>, {to_json(ConsumerList{{"a", "b"}})}},
      {check_round_trip<parse_queue_locks>, {to_json(locks)}},
      {check_round_trip<parse_locked_queues>, {to_json(LockedQueues{locks.queues})}},
      {check_round_trip<parse_data_version>, {to_json(topics.version)}},
      {check_round_trip<parse_topic_config>, {to_json(topics.topics[0])}},
      {check_group, {to_json(groups.groups[0])}},
      {check_round_trip<parse_topic_table>,
       {to_json(topics), R"({"topicConfigTable":{"t":{"attributes":{"$ref":"$.x"}}}})"}},
      {check_round_trip<parse_group_table>, {to_json(groups)}},
      {check_round_trip<parse_consumer_offset_table>,
       {to_json(ConsumerOffsetTable{.entries = {{"t", "g", {{0, 12}, {10, 5'000'000'000}}}}})}},
      {check_round_trip<parse_route>, {to_json(Route{{broker}, {{"b", 4, 8, 6, 0}}, "b:8"})}},
      {check_round_trip<parse_cluster_info>,
       {to_json(ClusterInfo{{{"b", broker}}, {{"c", {"b"}}}})}},
      {check_round_trip<parse_member_group>, {to_json(MemberGroup{"c", "b", broker.addresses})}},
      {check_round_trip<parse_topic_list>, {to_json(TopicList{{"a", "b"}, "h:1"})}},
      {check_round_trip<parse_key_values>, {to_json(KeyValues{{{"k\"", "é\n"}, {"$ref", "x"}}})}},
      {check_registration, {encode_registration(topics, false), encode_registration(topics, true)}},
      {check_references, {R"({"a":[{"x":1},2],"b":{"$ref":"$.a[0]"},"c":{"$ref":"$.a.1"}})"}},
      {[](std::string_view text) { is_accepted(parse_member_status(text)); },
       {R"({"messageQueueTable":{{"brokerName":"b","queueId":2,"topic":"t"}:5}})"}},
  };
}

const std::vector<Kind>& kinds() {
  static const std::vector<Kind> all = make_kinds();
  return all;
}

/// The first byte chooses the kind.
void check_body(std::string_view input) {
  if (input.empty()) return;
  kinds()[static_cast<unsigned char>(input.front()) % kinds().size()].check(input.substr(1));
}

Seeds body_seeds() {
  Seeds seeds;
  for (std::size_t index = 0; index < kinds().size(); ++index) {
    for (const auto& sample : kinds()[index].samples) seeds.push_back(char(index) + sample);
  }
  return seeds;
}

}  // namespace

const Target bodies{"bodies", check_body, body_seeds};

}  // namespace ramjet::fuzz
