#include "protocol/bodies/replication.h"

#include "protocol/bodies/json_reader.h"
#include "protocol/bodies/json_writer.h"

namespace ramjet::protocol {
namespace {

// Each of these gives `visit` every key and its member, for reading and writing alike.

void visit_replica(auto& replica, auto visit) {
  visit("id", replica.id);
  visit("address", replica.address);
  visit("logEnd", replica.log_end);
}

void visit_replication_status(auto& status, auto visit) {
  visit("brokerName", status.broker_name);
  visit("id", status.id);
  visit("role", status.role);
  visit("isMaster", status.is_master);
  visit("isHealthy", status.is_healthy);
  visit("trouble", status.trouble);
  visit("logStart", status.log_start);
  visit("confirmedEnd", status.confirmed_end);
  visit("logEnd", status.log_end);
  visit("epoch", status.epoch);
  visit("masterId", status.master_id);
  visit("inSync", status.in_sync);
  visit("replicas", status.replicas);
}

}  // namespace

static void write_value(JsonWriter& json, const ReplicationStatus::Replica& replica) {
  json.object([&] { visit_replica(replica, writing_to(json)); });
}

static void read_value(const JsonValue& json, ReplicationStatus::Replica& replica) {
  visit_replica(replica, reading_from(json));
}

std::string to_json(const ReplicationStatus& status) {
  return write_object(
      [&](JsonWriter& json) { visit_replication_status(status, writing_to(json)); });
}

static void read_value(const JsonValue& json, ReplicationStatus& status) {
  json["role"].required();
  visit_replication_status(status, reading_from(json));
}

Result<ReplicationStatus> parse_replication_status(std::string_view text) {
  return parse_json<ReplicationStatus>("replication status", text);
}

}  // namespace ramjet::protocol
