#include "broker/console/console.h"

#include "runtime/usage.h"

namespace ramjet::broker {
namespace {

int status_for(const Error& error) {
  using enum protocol::ResponseCode;
  if (error.code == invalid_parameter) return 400;
  const bool is_absent = error.code == topic_not_exist ||
                         error.code == subscription_group_not_exist ||
                         error.code == request_code_not_supported;
  return is_absent ? 404 : 503;
}

void write_latencies(protocol::JsonWriter& json, std::string_view name, const Latencies& times) {
  json.key(name).object([&] {
    json.member("bounds_us", std::vector(latency_bounds_us.begin(), latency_bounds_us.end()));
    json.member("counts", std::vector(times.counts.begin(), times.counts.end()));
  });
}

void write_vitals(protocol::JsonWriter& json, const Vitals& vitals) {
  const protocol::ReplicationStatus& status = vitals.replication;
  json.member("started_ms", vitals.started_ms);
  json.member("is_master", status.is_master);
  if (!status.trouble.empty()) {
    json.member("trouble", status.trouble);
  } else if (vitals.refusal) {
    json.member("trouble", vitals.refusal->message);
  }
  write_latencies(json, "send_latency", vitals.send_latencies());
  write_latencies(json, "pull_latency", vitals.pull_latencies());
  write_latencies(json, "sync_latency", vitals.store.sync_times);
  json.member("parked_pulls", vitals.parked_pulls);
  json.member("sends_slowed", vitals.pressure.slowed);
  json.member("sends_overloaded", vitals.pressure.overloaded);
  json.member("sends_failed", vitals.pressure.failed);
  json.member("topics", vitals.topics);
  json.member("groups", vitals.groups);
  json.member("log_bytes", vitals.log_bytes());
  json.member("disk_used_ratio", vitals.disk_used_ratio());
  json.member("oldest_message_ms", vitals.oldest_message_ms);
  json.member("pending_timers", vitals.pending_timers);
  json.member("open_transactions", vitals.open_transactions);
  json.key("replication").object([&] {
    json.member("role", status.role);
    json.member("replicas", status.replicas.size());
    json.member("lag_bytes", vitals.replica_lag_bytes());
  });
}

}  // namespace

Task<http::Response> Console::answer(const http::Request& request) {
  auto reply = co_await route(request);
  if (!reply) co_return {status_for(reply.error()), reply.error().message + "\n"};
  co_return {200, std::move(*reply), "application/json"};
}

api::Reply Console::route(const http::Request& request) {
  if (request.path == "/api/overview") co_return co_await overview();
  if (request.path == "/api/topics") co_return co_await topics_.list(request);
  if (request.path == "/api/topic") co_return co_await topics_.show(request);
  if (request.path == "/api/groups") co_return co_await groups_.list(request);
  if (request.path == "/api/group") co_return co_await groups_.show(request);
  if (request.path == "/api/messages") co_return co_await messages_.find(request);
  co_return fail(protocol::ResponseCode::request_code_not_supported, "there is no such page");
}

api::Reply Console::overview() {
  const Vitals vitals = co_await gauges_.read();
  const Traffic traffic = co_await rates_.traffic();
  const std::vector<Duration> busy_times = co_await core_busy_times();
  const std::int64_t time_ms = wall_time_ms();
  co_return co_await api::reply_with([&](protocol::JsonWriter& json) {
    json.member("time_ms", time_ms);
    json.member("version", RAMJET_VERSION);
    json.member("cluster", options_.cluster);
    json.member("broker", options_.name);
    json.member("id", options_.id);
    json.member("address", advertised_.text());
    json.member("messages_in", traffic.in.messages);
    json.member("bytes_in", traffic.in.bytes);
    json.member("messages_out", traffic.out.messages);
    json.member("bytes_out", traffic.out.bytes);
    json.member("resident_bytes", resident_bytes());
    json.key("cores").array([&] {
      for (std::size_t core = 0; core < busy_times.size(); ++core) {
        json.object([&] {
          json.member("busy_us", busy_times[core] / 1us);
          json.member("connections", vitals.server.connections[core]);
        });
      }
    });
    write_vitals(json, vitals);
  });
}

}  // namespace ramjet::broker
