#include <array>

#include "cli/cluster_job.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/roster.h"
#include "protocol/messages/nameserver.h"
#include "runtime/printable.h"

namespace ramjet::cli {
namespace {

using namespace protocol;

std::string_view name_of(Member::Kind kind) {
  constexpr std::array names{"ramjet", "rocketmq", "unreachable", "unregistered"};
  return names[static_cast<std::size_t>(kind)];
}

std::string role_of(const Member& member) {
  if (member.is_elected()) return member.status.is_master ? "elected master" : "elected replica";
  if (member.kind == Member::Kind::ramjet) return member.status.role;
  if (member.is_routed_master) return "master";
  return member.kind == Member::Kind::rocketmq ? "slave" : "-";
}

std::string state_of(const Member& member) {
  if (member.kind == Member::Kind::rocketmq) return "RocketMQ";
  if (member.kind != Member::Kind::ramjet) return std::string(name_of(member.kind));
  const ReplicationStatus& status = member.status;
  if (!status.is_master) return status.is_healthy ? "following" : "not following";
  return fmt::format("{}, {}", status.is_healthy ? "ok" : "not acknowledging",
                     counted(std::ssize(status.replicas), "replica"));
}

std::vector<std::string> row_of(const std::string& name, const Roster& roster,
                                const Member& member) {
  const ReplicationStatus& status = member.status;
  const auto lag = roster.lag_of(member);
  const auto is_in_sync = roster.is_in_sync(member);
  const auto cell = [](bool is_known, const auto& value) {
    return is_known ? fmt::to_string(value) : "-";
  };
  return {name,
          std::to_string(status.id),
          cell(!member.address.empty(), member.address),
          role_of(member),
          cell(member.is_elected(), status.epoch),
          cell(is_in_sync.has_value(), is_in_sync == true ? "yes" : "no"),
          cell(member.has_answered(), status.log_end),
          cell(lag.has_value(), lag.value_or(0)),
          state_of(member)};
}

void write_member(JsonWriter& json, const Roster& roster, const Member& member) {
  const ReplicationStatus& status = member.status;
  json.member("id", status.id);
  json.member("kind", name_of(member.kind));
  if (!member.address.empty()) json.member("address", member.address);
  json.member("routed_master", member.is_routed_master);
  if (member.has_answered()) {
    json.member("master", status.is_master);
    json.member("log_end", status.log_end);
  }
  json.member("lag", roster.lag_of(member));
  json.member("in_sync", roster.is_in_sync(member));
  if (member.kind == Member::Kind::ramjet) {
    json.member("role", status.role);
    json.member("healthy", status.is_healthy);
    json.member("log_start", status.log_start);
    json.member("confirmed_end", status.confirmed_end);
    json.member("replicas", status.replicas.size());
  }
  if (member.is_elected()) json.member("epoch", status.epoch);
  if (!status.trouble.empty()) json.member("trouble", status.trouble);
}

class ShowStatus final : public ClusterJob {
 public:
  /// Empty for all.
  std::string only;

  Task<Result<void>> run(Cluster& cluster) override {
    const auto info = co_await cluster.look_up(GetClusterInfoRequest{}, parse_cluster_info);
    if (!info) co_return pass_on(info);
    if (!only.empty() || info->brokers.empty()) {
      if (const auto group = group_named(*info, only); !group) co_return pass_on(group);
    }

    for (const auto& [name, group] : info->brokers) {
      if (only.empty() || name == only) report(group, co_await call_roll(cluster, group));
    }
    if (!options.json) print_table(table_);
    if (!notes_.empty()) print("\n" + notes_);
    co_return Result<void>();
  }

 private:
  void report(const BrokerData& group, const Roster& roster) {
    for (const Member& member : roster.members) {
      if (options.json) {
        print_json([&](JsonWriter& json) {
          json.member("cluster", group.cluster);
          json.member("broker", group.name);
          write_member(json, roster, member);
        });
        continue;
      }
      table_.push_back(row_of(group.name, roster, member));
      if (member.status.trouble.empty()) continue;
      note(fmt::format("{} {}: {}", group.name, member.status.id, member.status.trouble));
    }
    if (!options.json && roster.master() == nullptr) note(group.name + ": no master answers");
  }

  void note(const std::string& line) { notes_ += printable(line) + "\n"; }

  Table table_{{"BROKER", "ID", "ADDRESS", "ROLE", "EPOCH", "IN SYNC", "LOG END", "LAG", "STATE"}};
  std::string notes_;
};

}  // namespace

Command cluster_status_command() {
  const auto job = std::make_shared<ShowStatus>();
  // It is run when brokers are down, and must not take long over them.
  job->options.timeout = 2s;
  return cluster_job_command(
      job, {.name = "status",
            .summary = "Show each broker's role, epoch and lag, and whether it is in sync",
            .footer = "The lag is the bytes of its master's log that a replica lacks.\n\n"
                      "Examples:\n"
                      "  ramjet cluster status\n"
                      "  ramjet cluster status broker-a --json",
            .flags = {text_flag("BROKER", "", "Only the brokers of this name", job->only)}});
}

}  // namespace ramjet::cli
