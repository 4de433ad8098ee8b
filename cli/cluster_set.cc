#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>

#include <algorithm>

#include "cli/cluster_job.h"
#include "cli/commands.h"
#include "cli/confirmation.h"
#include "cli/output.h"
#include "cli/targets.h"
#include "config/java_properties.h"
#include "config/keys.h"
#include "protocol/messages/admin.h"

namespace ramjet::cli {
namespace {

using namespace protocol;

class ChangeSettings final : public ClusterJob {
 public:
  std::string cluster_name;
  std::string only_broker;
  std::vector<std::string> assignments;
  bool is_sure = false;

  Task<Result<void>> run(Cluster& cluster) override {
    std::string for_brokers;
    std::string for_nameservers;
    bool may_lose_messages = false;
    for (const std::string& assignment : assignments) {
      const std::string line = absl::StrReplaceAll(assignment, {{"\\", "\\\\"}}) + "\n";
      // As the server will read it.
      const auto parsed = config::parse_java_properties(line, "KEY=VALUE");
      if (!parsed || parsed->size() != 1) {
        co_return fail(Exit::usage, "{} is not KEY=VALUE", excerpt(assignment));
      }
      const std::string& key = keys_.emplace_back(parsed->front().name);
      may_lose_messages |= section_of(key) == "store";
      (section_of(key) == "nameserver" ? for_nameservers : for_brokers) += line;
    }
    std::vector<Target> brokers;
    if (!for_brokers.empty()) {
      auto found =
          co_await find_brokers_named(cluster, only_broker, cluster_name, Intent::configure);
      if (!found) co_return pass_on(found);
      brokers = std::move(*found);
    }
    std::vector<Endpoint> nameservers;
    if (!for_nameservers.empty()) nameservers = cluster.nameservers();

    for (const Target& broker : brokers) {
      const auto known = co_await check_keys(cluster, broker.address, GetConfigRequest{});
      if (!known) co_return known;
    }
    for (const Endpoint& nameserver : nameservers) {
      const auto known = co_await check_keys(cluster, nameserver, GetNameServerConfigRequest{});
      if (!known) co_return known;
    }

    auto done = confirm(is_sure || !may_lose_messages,
                        fmt::format("Under the store's new settings, {} may delete messages at "
                                    "once, consumed or not.",
                                    counted(std::ssize(brokers), "broker")));
    for (const Target& broker : brokers) {
      if (done) done = co_await tell(cluster, broker, UpdateConfigRequest{.body = for_brokers});
    }
    for (const Endpoint& nameserver : nameservers) {
      if (!done) break;
      done = co_await tell(cluster, {.address = nameserver},
                           UpdateNameServerConfigRequest{.body = for_nameservers});
    }
    co_return done;
  }

 private:
  /// Of a key under either name; empty unless Ramjet has it, and can change it while it runs.
  static std::string_view section_of(const std::string& name) {
    config::Settings settings;
    for (const config::Key& key : keys_of(settings)) {
      const bool is_it =
          key.name == name || std::ranges::count(key.properties, name, &config::Property::name) > 0;
      if (is_it && key.is_live) return key.section();
    }
    return "";
  }

  /// RocketMQ takes any key without complaint, and ignores those that it does not have.
  template <typename Request>
  Task<Result<void>> check_keys(Cluster& cluster, Endpoint server, Request request) const {
    const auto settings = co_await cluster.call(server, request);
    if (!settings) co_return pass_on(settings);
    for (const std::string& key : keys_) {
      const bool is_its =
          (section_of(key) == "nameserver") == (Request::code == RequestCode::get_namesrv_config);
      if (!is_its || absl::StrContains("\n" + settings->body, "\n" + key + "=")) continue;
      co_return fail(Exit::usage,
                     "{} has no key {}, so nothing was set; see `ramjet cluster config`",
                     server.text(), excerpt(key));
    }
    co_return Result<void>();
  }

  template <typename Request>
  Task<Result<void>> tell(Cluster& cluster, Target server, Request request) const {
    const auto changed = co_await cluster.call(server.address, std::move(request));
    if (!changed) {
      const bool is_refused = changed.error().code == ResponseCode::no_permission ||
                              changed.error().code == ResponseCode::invalid_parameter;
      co_return is_refused ? pass_on_as(Exit::usage, changed) : pass_on(changed);
    }
    if (options.json) {
      print_json([&](JsonWriter& json) {
        if (!server.name.empty()) json.member("broker", server.name);
        json.member("address", server.address.text());
        json.member("changed", true);
      });
    } else {
      print(fmt::format("Set on {} at {}\n",
                        server.name.empty() ? "the name server" : shown(server.name),
                        shown(server.address.text())));
    }
    co_return Result<void>();
  }

  std::vector<std::string> keys_;
};

Result<void> check_assignment(std::string_view text) {
  if (text.find('=') != std::string_view::npos && shown(text) == text) return {};
  return fail(Exit::usage, "{} is not KEY=VALUE", excerpt(text));
}

}  // namespace

Command cluster_set_command() {
  const auto job = std::make_shared<ChangeSettings>();
  return cluster_job_command(
      job,
      {.name = "set",
       .summary = "Change settings of the running brokers, masters and replicas alike",
       .footer = "Only some keys can change, and a refusal lists them. A change outlasts restarts, "
                 "until the\nconfiguration gives that key another value.\n\n"
                 "Examples:\n"
                 "  ramjet cluster set store.retention=24h\n"
                 "  ramjet cluster set broker.writable=false --broker broker-b",
       .flags = {required(checked(
                     check_assignment,
                     repeated_flag("KEY=VALUE", "", "A key and its new value", job->assignments))),
                 broker_flag(job->only_broker), cluster_flag(job->cluster_name),
                 yes_flag(job->is_sure)}});
}

}  // namespace ramjet::cli
