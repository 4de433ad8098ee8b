#include <algorithm>

#include "cli/cluster_job.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/roster.h"
#include "config/quantity.h"
#include "protocol/messages/nameserver.h"
#include "protocol/messages/replication.h"
#include "runtime/condition.h"
#include "runtime/printable.h"

namespace ramjet::cli {
namespace {

using namespace protocol;

class Promote final : public ClusterJob {
 public:
  std::string name;
  std::int64_t id = 0;
  bool accepts_loss = false;

  Task<Result<void>> run(Cluster& cluster) override {
    const auto info = co_await cluster.look_up(GetClusterInfoRequest{}, parse_cluster_info);
    if (!info) co_return pass_on(info);
    const auto group = group_named(*info, name);
    if (!group) co_return pass_on(group);
    const auto address = address_in(co_await call_roll(cluster, *group));
    if (!address) co_return pass_on(address);

    const auto epoch = co_await ask_to_lead(cluster, *address);
    if (!epoch) co_return pass_on(epoch);
    report(*address, *epoch);
    co_return co_await await_routes(cluster, *address);
  }

 private:
  Result<Endpoint> address_in(const Roster& roster) const {
    const auto member =
        std::ranges::find(roster.members, id, [](const Member& each) { return each.status.id; });
    if (member == roster.members.end()) {
      return fail(Exit::usage, "no member {} of {} answers; see `ramjet cluster status`", id, name);
    }
    if (!member->has_answered()) {
      return fail(Exit::unreachable, "member {} of {}: {}", id, name, member->status.trouble);
    }
    if (!member->is_elected()) {
      return fail(Exit::failure,
                  "{} {} is not in an elected group. To promote a slave, stop its master for good, "
                  "then restart it with id 0 and a master's role",
                  name, id);
    }
    return Endpoint::parse(member->address);
  }

  Task<Result<std::int64_t>> ask_to_lead(Cluster& cluster, Endpoint member) const {
    constexpr Duration time_to_take_over = 30s;
    const auto reply = co_await cluster.exchange(
        member, PromoteRequest{.accepts_loss = accepts_loss}, time_to_take_over);
    if (!reply) {
      co_return fail(Exit::unreachable, "{}. It may yet become master; see `ramjet cluster status`",
                     reply.error().message);
    }
    if (reply->code() == ResponseCode::illegal_operation && !accepts_loss) {
      co_return fail(Exit::failure, "{} (--accept-loss promotes it all the same)",
                     reply->frame().header.remark);
    }
    if (reply->code() != ResponseCode::success) co_return Cluster::refusal(member, *reply);
    co_return decode<PromoteResponse>(reply->frame()).map([](auto done) { return done.epoch; });
  }

  /// So that the user's next command finds the new master.
  Task<Result<void>> await_routes(Cluster& cluster, Endpoint member) const {
    for (const Instant deadline = now() + options.timeout; now() < deadline;) {
      auto info = co_await cluster.look_up(GetClusterInfoRequest{}, parse_cluster_info);
      if (!info) co_return pass_on(info);
      if (info->brokers[name].addresses[master_id] == member.text()) co_return Result<void>();
      co_await sleep_for(20ms);
    }
    co_return fail(Exit::failure, "after {}, the name server still does not route to it",
                   config::duration_text(options.timeout));
  }

  void report(const Endpoint& member, std::int64_t epoch) const {
    if (options.json) {
      return print_json([&](JsonWriter& json) {
        json.member("broker", name);
        json.member("id", id);
        json.member("address", member.text());
        json.member("epoch", epoch);
      });
    }
    print(fmt::format("Member {} at {} is the master of {}, in epoch {}\n", id, member.text(),
                      printable(name), epoch));
  }
};

}  // namespace

Command cluster_promote_command() {
  const auto job = std::make_shared<Promote>();
  Flag id = number_flag("ID", "The member's broker.id", job->id, 1, INT32_MAX);
  id.value_name = "";
  return cluster_job_command(
      job,
      {.name = "promote",
       .summary = "Make a member of an elected group its master",
       .footer =
           "A member that is in sync takes over with nothing lost. Any other is refused, with "
           "what could\nbe lost, unless --accept-loss is given.\n\n"
           "Example:\n"
           "  ramjet cluster promote broker-a 2",
       .flags = {required(text_flag("BROKER", "", "The group's broker.name", job->name)),
                 required(id),
                 switch_flag("--accept-loss", "Go on even if acknowledged messages may be lost",
                             job->accepts_loss)}});
}

}  // namespace ramjet::cli
