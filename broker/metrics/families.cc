#include "broker/metrics/families.h"

#include <absl/strings/ascii.h>

#include "broker/catalog/system_topics.h"
#include "protocol/code_names.h"
#include "protocol/names.h"
#include "store/holding.h"

namespace ramjet::broker {
namespace {

using Labels = Exposition::Labels;

std::string_view flag_label(bool is_so) { return is_so ? "true" : "false"; }

std::string_view message_type_of(const protocol::TopicConfig& topic) {
  if (topic.name == store::level_topic || topic.name == store::timer_topic) return "delay";
  if (topic.name == store::half_topic) return "transaction";
  const auto type = topic.attributes.find("message.type");
  return type != topic.attributes.end() && type->second == "FIFO" ? "fifo" : "normal";
}

Labels software_labels(Snapshot::Software software) {
  return {{"language", absl::AsciiStrToLower(std::string(name_of(software.first)))},
          {"protocol_type", "remoting"},
          {"version", protocol::name_of_version(software.second)}};
}

/// Sources of samples with the same labels in several families.
template <typename Source>
class Series {
 public:
  explicit Series(Exposition& out) : out_(out) {}

  void add(const Source& source, Labels labels) { all_.emplace_back(&source, std::move(labels)); }

  /// Into the family that has just been begun. `figure` may yield an optional.
  void write(auto figure) {
    for (const auto& [source, labels] : all_) out_.sample(std::invoke(figure, *source), labels);
  }

 private:
  Exposition& out_;
  std::vector<std::pair<const Source*, Labels>> all_;
};

class MetricsWriter {
 public:
  MetricsWriter(Exposition& out, const Options& options, const Snapshot& snapshot)
      : out_(out), system_(options), snapshot_(snapshot), vitals_(snapshot.vitals) {}

  void write_intakes() {
    Series<Intake> series(out_);
    for (const auto& topic : snapshot_.topics) {
      const auto found = snapshot_.traffic.intakes.find(topic.id);
      if (found == snapshot_.traffic.intakes.end()) continue;
      series.add(found->second, {{"is_system", flag_label(system_.has(topic.config->name))},
                                 {"message_type", message_type_of(*topic.config)},
                                 {"topic", topic.config->name}});
    }
    out_.counter("rocketmq_messages_in_total", "Messages that producers have had stored.");
    series.write(&Intake::messages);
    out_.counter("rocketmq_throughput_in_total", "The bytes of their records.");
    series.write(&Intake::bytes);
    out_.histogram("rocketmq_message_size", "A record's bytes in each send; for a batch the mean.");
    series.write(&Intake::sizes);
  }

  void write_outflows() {
    Series<Outflow> series(out_);
    for (const auto& topic : snapshot_.topics) {
      const auto found = snapshot_.traffic.outflows.find(topic.id);
      if (found == snapshot_.traffic.outflows.end()) continue;
      for (const auto& [group, outflow] : found->second) {
        series.add(outflow, reader_labels(group, topic.config->name));
      }
    }
    out_.counter("rocketmq_messages_out_total", "Messages that consumers have been sent.");
    series.write([](const Outflow& outflow) { return outflow.pulled.messages; });
    out_.counter("rocketmq_throughput_out_total", "The bytes of their records.");
    series.write([](const Outflow& outflow) { return outflow.pulled.bytes; });
    out_.counter("rocketmq_send_to_dlq_messages_total", "Messages that a group has given up on.");
    series.write(&Outflow::dead_letters);
  }

  void write_backlogs() {
    using Backlog = Snapshot::Backlog;
    Series<Backlog> series(out_);
    for (const auto& group : snapshot_.groups) {
      for (const Backlog& backlog : group.backlogs) {
        const bool is_retry = backlog.topic.starts_with(protocol::retry_topic_prefix);
        series.add(
            backlog,
            reader_labels(group.name, backlog.topic).add({{"is_retry", flag_label(is_retry)}}));
      }
    }
    out_.gauge("rocketmq_consumer_lag_messages", "Messages that a group has yet to finish.");
    series.write(&Backlog::lag);
    out_.gauge("rocketmq_consumer_lag_latency_milliseconds", "The age of the oldest of them.");
    series.write(&Backlog::lag_ms);
    out_.gauge("rocketmq_consumer_inflight_messages", "Those of them that it has been sent.");
    series.write(&Backlog::in_flight);
    out_.gauge("rocketmq_consumer_ready_messages", "Those of them that it has not been sent.");
    series.write([](const Backlog& backlog) { return backlog.lag - backlog.in_flight; });
    out_.gauge("rocketmq_consumer_queueing_latency_milliseconds",
               "The age of the oldest of those.");
    series.write(&Backlog::ready_ms);

    out_.gauge("ramjet_dead_letters", "A group's dead letters that have not been sent back.");
    for (const auto& group : snapshot_.groups) {
      if (protocol::is_builtin_group(group.name)) continue;
      out_.sample(group.dead_letters, {{"consumer_group", group.name}});
    }
    out_.gauge("ramjet_group_finding", "1 while `ramjet group show` would find this.");
    for (const auto& group : snapshot_.groups) {
      for (const std::string_view kind : group.findings) {
        out_.sample(1, {{"consumer_group", group.name}, {"kind", kind}});
      }
    }
  }

  void write_held_messages() {
    Series<Snapshot::TopicFigures> series(out_);
    for (const auto& topic : snapshot_.topics) {
      if (topic.commits + topic.rollbacks > 0) series.add(topic, {{"topic", topic.config->name}});
    }
    out_.counter("rocketmq_commit_messages_total", "Transactions that have been committed.");
    series.write(&Snapshot::TopicFigures::commits);
    out_.counter("rocketmq_rollback_messages_total", "Transactions that have been rolled back.");
    series.write(&Snapshot::TopicFigures::rollbacks);
    out_.gauge("rocketmq_half_messages", "Transactions that are open.")
        .sample(vitals_.open_transactions, {{"topic", store::half_topic}});
    out_.gauge("rocketmq_timer_dequeue_latency_milliseconds", "How late the next timer is.")
        .sample(vitals_.timer_delay_ms, storage_);
    out_.gauge("ramjet_pending_timers", "Delayed and timed messages that are not yet released.")
        .sample(vitals_.pending_timers);
  }

  void write_clients() {
    out_.gauge("rocketmq_consumer_connections", "The members of consumer groups.");
    for (const auto& [key, count] : snapshot_.consumers) {
      const auto& [group, type, software] = key;
      constexpr std::array modes{"pull", "push", "pop"};
      out_.sample(count, software_labels(software).add(
                             {{"consume_mode", modes.at(static_cast<std::size_t>(type))},
                              {"consumer_group", group},
                              {"is_system", flag_label(is_system_group(group))}}));
    }
    out_.gauge("rocketmq_producer_connections", "The members of producer groups.");
    for (const auto& [software, count] : snapshot_.producers) {
      out_.sample(count, software_labels(software));
    }
    out_.gauge("ramjet_connections", "Open connections of clients and tools.");
    for (std::size_t core = 0; core < vitals_.server.connections.size(); ++core) {
      out_.sample(vitals_.server.connections[core], {{"core", std::to_string(core)}});
    }
  }

  void write_requests() {
    out_.histogram("rocketmq_rpc_latency_milliseconds", "From reading a request to its answer.");
    for (const auto& [key, latencies] : vitals_.server.times) {
      const auto& [code, outcome] = key;
      out_.sample(latencies,
                  {{"is_long_polling", flag_label(outcome.was_parked)},
                   {"protocol_type", "remoting"},
                   {"request_code", name_of(code)},
                   {"response_code", name_of(outcome.code)},
                   {"result", outcome.is_one_way ? "oneway" : "success"}},
                  1e3);
    }
    const Pressure& pressure = vitals_.pressure;
    out_.gauge("ramjet_parked_pulls", "Pulls that wait for a message.")
        .sample(vitals_.parked_pulls);
    out_.gauge("ramjet_send_budget_used_bytes", "What unanswered sends hold, on all cores.")
        .sample(pressure.held_bytes);
    out_.counter("ramjet_sends_slowed_total", "Sends that found broker.send_budget spent.")
        .sample(pressure.slowed);
    out_.counter("ramjet_sends_overloaded_total", "Those of them that were refused in the end.")
        .sample(pressure.overloaded);
    out_.counter("ramjet_sends_failed_total", "Valid sends that the store could not take.")
        .sample(pressure.failed);
  }

  void write_store() {
    const store::Statistics& store = vitals_.store;
    out_.gauge("rocketmq_broker_permission", "The sum of 4 if readable, and 2 if writable.")
        .sample(snapshot_.permission);
    out_.gauge("rocketmq_topic_number", "Topics, system ones too.").sample(vitals_.topics);
    out_.gauge("rocketmq_consumer_group_number", "Groups, system ones too.").sample(vitals_.groups);
    out_.gauge("rocketmq_storage_size_bytes", "What is in use on the log's file system.");
    if (vitals_.disk) out_.sample(vitals_.disk->used_bytes, storage_);
    out_.gauge("rocketmq_storage_flush_behind_bytes", "What is in the log, and not yet synced.")
        .sample(std::max<std::int64_t>(0, store.log_end - store.synced_end), storage_);
    out_.gauge("rocketmq_storage_message_reserve_time_milliseconds", "The oldest record's age.");
    if (vitals_.oldest_message_ms)
      out_.sample(wall_time_ms() - *vitals_.oldest_message_ms, storage_);

    out_.gauge("ramjet_log_bytes", "What the log holds.").sample(vitals_.log_bytes());
    out_.gauge("ramjet_disk_used_ratio", "How full the log's file system is.")
        .sample(vitals_.disk_used_ratio());
    out_.gauge("ramjet_disk_full", "1 while it is past store.refuse_percent.")
        .sample(vitals_.refusal.has_value());
    out_.histogram("ramjet_writer_batch_bytes", "What each write to the log took along.")
        .sample(store.write_sizes);
    out_.histogram("ramjet_sync_duration_seconds", "How long each sync of the log took.")
        .sample(store.sync_times, {}, 1e6);
  }

  void write_replication() {
    const protocol::ReplicationStatus& status = vitals_.replication;
    out_.gauge("ramjet_name_servers", "Those that it is registered with.")
        .sample(vitals_.name_servers);
    out_.gauge("ramjet_master", "1 for a master.").sample(status.is_master);
    out_.gauge("ramjet_replication_healthy", "1 if it acknowledges sends, or hears its master.")
        .sample(status.is_healthy);
    out_.gauge("ramjet_replication_epoch", "Counts an elected group's masters.")
        .sample(status.epoch);
    out_.gauge("ramjet_replicas", "Those that are connected to it.").sample(status.replicas.size());
    out_.gauge("ramjet_replication_lag_bytes", "What the slowest of them lacks.")
        .sample(vitals_.replica_lag_bytes());
    out_.gauge("ramjet_unconfirmed_bytes", "What is in the log, and too new for consumers to see.")
        .sample(status.log_end - status.confirmed_end);
  }

 private:
  Labels reader_labels(std::string_view group, std::string_view topic) const {
    return {{"consumer_group", group},
            {"is_system", flag_label(is_system_group(group) || system_.has(topic))},
            {"topic", topic}};
  }

  Exposition& out_;
  const SystemTopics system_;
  const Snapshot& snapshot_;
  const Vitals& vitals_;
  const Labels storage_{{"storage_medium", "disk"}, {"storage_type", "local"}};
};

}  // namespace

void write_metrics(Exposition& out, const Options& options, const Snapshot& snapshot) {
  MetricsWriter writer(out, options, snapshot);
  writer.write_intakes();
  writer.write_outflows();
  writer.write_backlogs();
  writer.write_held_messages();
  writer.write_clients();
  writer.write_requests();
  writer.write_store();
  writer.write_replication();
}

}  // namespace ramjet::broker
