#include <absl/strings/match.h>

#include <algorithm>

#include "cli/cluster_job.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/targets.h"
#include "config/java_properties.h"
#include "protocol/messages/admin.h"

namespace ramjet::cli {
namespace {

using namespace protocol;

class ShowSettings final : public ClusterJob {
 public:
  std::string cluster_name;
  std::string only_broker;
  std::string filter;

  Task<Result<void>> run(Cluster& cluster) override {
    if (filter.starts_with("nameserver")) {
      for (const Endpoint& nameserver : cluster.nameservers()) {
        const auto added =
            co_await add(cluster, {.address = nameserver}, GetNameServerConfigRequest{});
        if (!added) co_return added;
      }
    } else {
      const auto brokers =
          co_await find_brokers_named(cluster, only_broker, cluster_name, Intent::compare);
      if (!brokers) co_return pass_on(brokers);
      for (const Target& broker : *brokers) {
        const auto added = co_await add(cluster, broker, GetConfigRequest{});
        if (!added) co_return added;
      }
    }
    if (rows_.empty()) co_return fail(Exit::not_found, "no key has {} in it", excerpt(filter));
    if (options.json) co_return Result<void>();
    Table table{heading_};
    for (auto& [key, values] : rows_) {
      values.resize(heading_.size(), "-");
      values.front() = key;
      table.push_back(values);
    }
    print_table(std::move(table));
    co_return Result<void>();
  }

 private:
  template <typename Request>
  Task<Result<void>> add(Cluster& cluster, Target server, Request request) {
    const auto response = co_await cluster.call(server.address, request);
    auto lines = response ? config::parse_java_properties(response->body, server.address.text())
                          : pass_on(response);
    if (!lines) co_return pass_on(lines);
    // Ramjet has each setting under RocketMQ's name too.
    const auto is_ours = [](const auto& line) { return absl::StrContains(line.name, '.'); };
    const bool is_ramjet = std::ranges::any_of(
        *lines, [](const auto& line) { return line.name.ends_with(".listen"); });
    std::erase_if(*lines, [&](const auto& line) {
      return (is_ramjet && !is_ours(line)) || !absl::StrContains(line.name, filter);
    });

    heading_.push_back(server.name + (server.name.empty() ? "" : " ") + server.address.text());
    std::map<std::string, std::string> settings;
    for (const config::JavaProperty& line : *lines) {
      settings[line.name] = line.value;
      rows_[line.name].resize(heading_.size(), "-");
      rows_[line.name].back() = line.value.empty() ? "\"\"" : line.value;
    }
    if (!options.json) co_return Result<void>();
    print_json([&](JsonWriter& json) {
      if (!server.name.empty()) json.member("broker", server.name);
      json.member("address", server.address.text());
      json.member("settings", settings);
    });
    co_return Result<void>();
  }

  std::vector<std::string> heading_{"KEY"};
  std::map<std::string, std::vector<std::string>> rows_;
};

}  // namespace

Command cluster_config_command() {
  const auto job = std::make_shared<ShowSettings>();
  return cluster_job_command(
      job, {.name = "config",
            .summary = "Show the settings that the running brokers have, side by side",
            .footer = "Examples:\n"
                      "  ramjet cluster config\n"
                      "  ramjet cluster config retention --json\n"
                      "  ramjet cluster config nameserver    # the name servers' instead",
            .flags = {text_flag("FILTER", "", "Only the keys that have this in them", job->filter),
                      broker_flag(job->only_broker), cluster_flag(job->cluster_name)}});
}

}  // namespace ramjet::cli
