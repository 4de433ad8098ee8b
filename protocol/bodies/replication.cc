#include "protocol/bodies/replication.h"

#include "protocol/bodies/json_reader.h"
#include "protocol/bodies/json_writer.h"

namespace ramjet::protocol {

static void write_value(JsonWriter& json, const ReplicationStatus::Replica& replica) {
  json.object([&] {
    json.member("id", replica.id);
    json.member("address", replica.address);
    json.member("logEnd", replica.log_end);
  });
}

static void read_value(const JsonValue& json, ReplicationStatus::Replica& replica) {
  json["id"].read(replica.id);
  json["address"].read(replica.address);
  json["logEnd"].read(replica.log_end);
}

std::string to_json(const ReplicationStatus& status) {
  return write_object([&](JsonWriter& json) {
    json.member("brokerName", status.broker_name);
    json.member("id", status.id);
    json.member("role", status.role);
    json.member("isMaster", status.is_master);
    json.member("isHealthy", status.is_healthy);
    json.member("trouble", status.trouble);
    json.member("logStart", status.log_start);
    json.member("confirmedEnd", status.confirmed_end);
    json.member("logEnd", status.log_end);
    json.member("epoch", status.epoch);
    json.member("masterId", status.master_id);
    json.member("inSync", status.in_sync);
    json.member("replicas", status.replicas);
  });
}

static void read_value(const JsonValue& json, ReplicationStatus& status) {
  json["brokerName"].read(status.broker_name);
  json["id"].read(status.id);
  json["role"].required().read(status.role);
  json["isMaster"].read(status.is_master);
  json["isHealthy"].read(status.is_healthy);
  json["trouble"].read(status.trouble);
  json["logStart"].read(status.log_start);
  json["confirmedEnd"].read(status.confirmed_end);
  json["logEnd"].read(status.log_end);
  json["epoch"].read(status.epoch);
  json["masterId"].read(status.master_id);
  json["inSync"].read(status.in_sync);
  json["replicas"].read(status.replicas);
}

Result<ReplicationStatus> parse_replication_status(std::string_view json) {
  return parse_json<ReplicationStatus>("replication status", json);
}

}  // namespace ramjet::protocol
