#include <algorithm>
#include <set>

#include "cli/cluster_job.h"
#include "cli/commands.h"
#include "cli/confirmation.h"
#include "cli/group_survey.h"
#include "cli/output.h"
#include "cli/topic_reader.h"
#include "protocol/bodies/catalog.h"
#include "protocol/messages/catalog.h"
#include "protocol/messages/send.h"
#include "protocol/names.h"
#include "protocol/properties.h"

namespace ramjet::cli {
namespace {

using namespace protocol;

/// Without its group, and without those that would have it held back again.
std::string properties_to_resend(const RecordView& record) {
  std::string kept;
  for (const auto [name, value] : Properties(record.properties)) {
    const bool holds = name == property::origin_group || name == property::delay_level ||
                       name == property::transaction_prepared || name.starts_with("TIMER_") ||
                       name.starts_with("REAL_");
    if (!holds) append_property(kept, name, value);
  }
  return kept;
}

class Resend final : public ClusterJob {
 public:
  std::string group;
  std::string cluster_name;
  std::int64_t count = INT64_MAX;
  bool is_sure = false;

  Task<Result<void>> run(Cluster& cluster) override {
    const auto found = co_await find_group(cluster, group, cluster_name, Intent::change);
    if (!found) co_return pass_on(found);
    count = std::min(count, found->report.dead_letters);
    if (count > 0) {
      if (auto done = co_await resend_to(cluster, *found); !done) {
        co_return sent_ > 0 ? pass_on(done, fmt::format("after {} were sent back", sent_)) : done;
      }
    }
    if (options.json) {
      print_json([&](JsonWriter& json) {
        json.member("group", group);
        json.member("resent", sent_);
      });
    } else {
      print(fmt::format("Sent {} back to group {}\n", counted(sent_, "dead letter"), group));
    }
    co_return Result<void>();
  }

 private:
  Task<Result<void>> resend_to(Cluster& cluster, const FoundGroup& found) {
    popped_ = popped_retry_topics(found.report);
    if (auto able = co_await check_reads_retries(cluster, found); !able) co_return able;
    auto done = confirm(
        is_sure, fmt::format("Group {} will get {} again.", group, counted(count, "dead letter")));
    if (!done) co_return done;
    TopicReader reader(cluster, {.topic = dead_letter_topic(group),
                                 .group = std::string(resend_group),
                                 .brokers = found.broker_names()});
    done = co_await reader.open();
    if (done) done = co_await send_all(cluster, found.brokers, reader);
    if (sent_ > 0) {
      const auto marked = co_await reader.commit();
      if (done) done = marked;
    }
    co_await reader.close();
    co_return done;
  }

  std::set<std::string> popped_retry_topics(const GroupReport& report) const {
    std::set<std::string> topics;
    for (const QueueReport& queue : report.queues) {
      const bool is_of_pops = queue.queue.topic.starts_with(pop_retry_topic(group, ""));
      if (queue.is_popped || is_of_pops) topics.insert(pop_retry_topic(group, queue.queue.topic));
    }
    return topics;
  }

  Task<Result<void>> check_reads_retries(Cluster& cluster, const FoundGroup& found) const {
    const auto is_locked = [](const QueueReport& queue) { return !queue.lock_holder.empty(); };
    if (std::ranges::any_of(found.report.queues, is_locked)) {
      co_return fail(Exit::locked,
                     "group {} consumes in order, and while it holds queue locks a retry becomes a "
                     "dead letter again. Stop its consumers first",
                     group);
    }
    for (const Target& broker : found.brokers) {
      if (popped_.empty()) break;
      const auto config =
          co_await cluster.ask(broker.address, GetGroupRequest{group}, parse_group_config);
      if (!config) co_return pass_on(config);
      if (!config->consume_message_orderly) continue;
      co_return fail(Exit::failure,
                     "group {} pops in order, and so reads no retries. Use `ramjet group reset`",
                     group);
    }
    co_return Result<void>();
  }

  Task<Result<void>> send_all(Cluster& cluster, const std::vector<Target>& brokers,
                              TopicReader& reader) {
    constexpr std::int64_t sends_per_commit = 100;
    while (sent_ < count) {
      const auto next = co_await reader.next();
      if (!next) co_return pass_on(next);
      if (!next->has_value()) break;
      if (const auto sent = co_await send(cluster, brokers, **next); !sent) {
        reader.put_back(**next);
        co_return sent;
      }
      if (++sent_ % sends_per_commit != 0) continue;
      if (const auto marked = co_await reader.commit(); !marked) co_return marked;
    }
    co_return Result<void>();
  }

  Task<Result<void>> send(Cluster& cluster, const std::vector<Target>& brokers,
                          const TopicReader::Message& message) const {
    const auto broker = std::ranges::find(brokers, message.broker, &Target::name);
    if (broker == brokers.end())
      co_return fail(Exit::failure, "{} lacks the group", message.broker);
    const RecordView& record = message.record;
    const std::string topic = retry_topic_for(record);
    std::string properties = properties_to_resend(record);
    append_property(properties, property::origin_group, group);
    constexpr std::int32_t not_the_bodys =
        sys_flag::transaction_mask | sys_flag::born_host_v6 | sys_flag::store_host_v6;
    const auto reply = co_await cluster.exchange(
        broker->address, SendRequest{.producer_group = "ramjet-cli",
                                     .topic = topic,
                                     .default_topic = auto_create_topic,
                                     .default_topic_queues = 1,
                                     .queue_id = 0,
                                     .sys_flag = record.sys_flag & ~not_the_bodys,
                                     .born_time_ms = record.born_time_ms,
                                     .flag = record.flag,
                                     .properties = properties,
                                     .body = record.body});
    if (!reply) co_return pass_on(reply);
    if (reply->code() != ResponseCode::success) co_return Cluster::refusal(broker->address, *reply);
    co_return Result<void>();
  }

  /// A group that pops has one for each topic, and its consumers may read no other.
  std::string retry_topic_for(const RecordView& record) const {
    const std::string_view source = Properties(record.properties).find(property::retry_topic);
    const std::string for_pops = pop_retry_topic(group, source);
    return popped_.contains(for_pops) ? for_pops : retry_topic(group);
  }

  /// The retry topics that it pops.
  std::set<std::string> popped_;
  std::int64_t sent_ = 0;
};

}  // namespace

Command group_resend_command() {
  const auto job = std::make_shared<Resend>();
  Flag count = number_flag("--count", "Only the oldest this many", job->count, 1, INT64_MAX);
  count.default_text = "";
  return cluster_job_command(
      job,
      {.name = "resend",
       .summary = "Send a group's dead letters back to it",
       .footer = "They go to the group's retry topic with their tries at 0, so no other group gets "
                 "them. The\nbrokers remember how far it got, and the next run goes on from there. "
                 "If it is interrupted,\nsome may be sent twice, and none is lost.\n\n"
                 "Examples:\n"
                 "  ramjet group resend billing --count 1\n"
                 "  ramjet group resend billing --yes",
       .flags = {group_argument(job->group), count, cluster_flag(job->cluster_name),
                 yes_flag(job->is_sure)}});
}

}  // namespace ramjet::cli
