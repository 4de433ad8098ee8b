#include <unistd.h>

#include <cstdio>

#include "cli/cluster_job.h"
#include "cli/commands.h"
#include "cli/confirmation.h"
#include "cli/message_view.h"
#include "cli/output.h"
#include "cli/topic_reader.h"
#include "config/value.h"
#include "protocol/messages/clients.h"
#include "protocol/names.h"
#include "protocol/tags.h"

namespace ramjet::cli {
namespace {

class Consume final : public ClusterJob {
 public:
  TopicReader::Options reading;
  /// 0 for no limit.
  std::int64_t count = 0;
  bool is_sure = false;

  Task<Result<void>> run(Cluster& cluster) override {
    if (const auto meant = co_await spare_members(cluster); !meant) co_return meant;
    TopicReader reader(cluster, reading);
    auto outcome = co_await reader.open();
    if (outcome) outcome = co_await print_messages(reader);
    co_await reader.close();
    if (outcome && printed_ == 0 && isatty(STDOUT_FILENO) != 0) {
      std::fputs("There are no messages to read. --follow waits for new ones.\n", stderr);
    }
    co_return outcome;
  }

 private:
  Task<Result<void>> spare_members(Cluster& cluster) const {
    if (reading.group.empty() || is_sure) co_return Result<void>();
    if (!protocol::split_tags(reading.tags).empty()) {
      co_return confirm(
          is_sure, fmt::format("Group {} will skip the messages with other tags.", reading.group));
    }
    const auto placements = co_await cluster.placements(reading.topic);
    if (!placements) co_return pass_on(placements);
    for (const Placement& at : *placements) {
      if (co_await cluster.call(at.reader, protocol::GetConsumerListRequest{reading.group})) {
        co_return confirm(
            is_sure, fmt::format("Group {} has consumers online, who may miss what this reads.",
                                 reading.group));
      }
    }
    co_return Result<void>();
  }

  Task<Result<void>> print_messages(TopicReader& reader) {
    while (count == 0 || printed_ < count) {
      const auto next = co_await reader.next();
      if (!next) co_return pass_on(next);
      const std::optional<TopicReader::Message>& message = *next;
      if (message) {
        options.json ? print_message_json(message->broker, message->record)
                     : print_body(message->record);
        ++printed_;
      } else if (!reading.follow) {
        break;
      }
      if (!message || now() > settled_at_ + 1s) {
        if (const auto settled = co_await settle(reader); !settled) co_return settled;
      }
      if (!message) co_await reader.wait_for_more();
    }
    co_return co_await settle(reader);
  }

  /// The group's offsets never pass a message that has not been written out.
  Task<Result<void>> settle(TopicReader& reader) {
    settled_at_ = now();
    if (const auto flushed = flush_output(); !flushed) co_return flushed;
    co_return co_await reader.commit();
  }

  std::int64_t printed_ = 0;
  Instant settled_at_ = now();
};

}  // namespace

Command message_consume_command() {
  const auto job = std::make_shared<Consume>();
  TopicReader::Options& reading = job->reading;
  const config::Value from = config::choice(reading.from, {"start", "end"});
  return cluster_job_command(
      job,
      {.name = "consume",
       .summary = "Print a topic's messages, oldest first",
       .footer =
           "It prints a body a line, with \\xNN for control characters, and ends once it has "
           "caught up.\n"
           "--json has the exact bytes. Without --group it changes nothing on the brokers. With "
           "one it\n"
           "reads every queue itself, so it asks first if the group has consumers online.\n\n"
           "Examples:\n"
           "  ramjet message consume demo\n"
           "  ramjet message consume demo --follow --from end --json\n"
           "  ramjet message consume orders --group billing --tag 'paid || refunded' --count 10 "
           "--yes",
       .flags = {
           topic_argument(reading.topic),
           checked(protocol::check_group_name,
                   text_flag("--group", "GROUP", "Go on from this group's offsets, and move them",
                             reading.group)),
           {"--from", "WHERE", "Where to begin with no offset: " + from.accepts, from.text(),
            from.set},
           tags_flag(reading.tags),
           number_flag("--count", "End after this many", job->count, 1, INT64_MAX),
           switch_flag("-f,--follow", "Wait for new messages", reading.follow),
           yes_flag(job->is_sure)}});
}

}  // namespace ramjet::cli
