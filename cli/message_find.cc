#include <absl/strings/str_split.h>

#include <algorithm>

#include "cli/cluster_job.h"
#include "cli/commands.h"
#include "cli/message_view.h"
#include "cli/output.h"
#include "cli/targets.h"
#include "protocol/bodies/message.h"
#include "protocol/messages/query.h"
#include "protocol/properties.h"

namespace ramjet::cli {
namespace {

using namespace protocol;

class FindMessages final : public ClusterJob {
 public:
  std::string topic;
  std::string key;
  std::string id;

  Task<Result<void>> run(Cluster& cluster) override {
    if (key.empty() == id.empty()) co_return fail(Exit::usage, "give either --key or --id");
    const auto brokers = co_await find_brokers_with(cluster, topic, "", Intent::read);
    if (!brokers) co_return pass_on(brokers);

    // The two kinds of id look alike, and the broker's needs no index.
    if (const auto log_offset = log_offset_in(id)) {
      for (const Target& broker : *brokers) {
        const auto asked = co_await ask(cluster, broker, ViewMessageRequest{*log_offset},
                                        ResponseCode::system_error);
        if (!asked) co_return asked;
      }
      if (found_ > 0) co_return Result<void>();
    }
    constexpr std::int32_t most_per_broker = 64;
    const QueryMessageRequest query{.topic = topic,
                                    .key = key + id,
                                    .max_count = most_per_broker,
                                    .end_time_ms = INT64_MAX,
                                    .is_unique_key = !id.empty(),
                                    .index_type = id.empty() ? "K" : "U"};
    for (const Target& broker : *brokers) {
      const auto asked = co_await ask(cluster, broker, query, ResponseCode::query_not_found);
      if (!asked) co_return asked;
    }
    if (found_ > 0) co_return Result<void>();
    co_return fail(Exit::not_found, "topic {} has no message with the {} {}", topic,
                   id.empty() ? "key" : "id", excerpt(key + id));
  }

 private:
  template <typename Request>
  Task<Result<void>> ask(Cluster& cluster, const Target& broker, Request request,
                         ResponseCode none) {
    const auto reply = co_await cluster.exchange(broker.address, std::move(request));
    if (!reply) co_return pass_on(reply);
    if (reply->code() == none) co_return Result<void>();
    if (reply->code() != ResponseCode::success) co_return Cluster::refusal(broker.address, *reply);
    std::string_view rest = reply->frame().body;
    while (const auto record = parse_record(rest)) {
      if (is_wanted(*record)) show(broker.name, *record);
      rest.remove_prefix(record->bytes.size());
    }
    co_return Result<void>();
  }

  /// RocketMQ goes by hash codes, and takes any offset.
  bool is_wanted(const RecordView& record) const {
    const Properties properties(record.properties);
    if (!id.empty() && has_offset_id(record, id)) return true;
    if (record.topic != topic) return false;
    if (!id.empty()) return properties.find(property::unique_key) == id;
    const std::vector<std::string> keys =
        absl::StrSplit(std::string(properties.find(property::keys)), ' ');
    return std::ranges::count(keys, key) > 0;
  }

  void show(const std::string& broker, const RecordView& record) {
    const bool is_first = found_++ == 0;
    if (options.json) return print_message_json(broker, record);
    if (!is_first) print("\n");
    Table table{{"Place", fmt::format("{} on {}, queue {}, offset {}", record.topic, broker,
                                      record.queue_id, record.queue_offset)},
                {"Offset id", offset_message_id(record)},
                {"Born", time_text(record.born_time_ms)},
                {"Stored", time_text(record.store_time_ms)}};
    for (const auto [name, value] : Properties(record.properties)) {
      table.push_back({std::string(name), std::string(value)});
    }
    table.push_back({"Body", body_text(record)});
    print_table(std::move(table));
  }

  std::int64_t found_ = 0;
};

}  // namespace

Command message_find_command() {
  const auto job = std::make_shared<FindMessages>();
  return cluster_job_command(
      job, {.name = "find",
            .summary = "Find messages by key or id",
            .footer = "It shows the newest 64 from each broker, and exits with status 4 if there "
                      "are none.\n\n"
                      "Examples:\n"
                      "  ramjet message find orders --key order-17\n"
                      "  ramjet message find orders --id 7F00000100002A9F00000000000004D2 --json",
            .flags = {
                topic_argument(job->topic),
                text_flag("--key", "KEY", "One of the message's keys", job->key),
                text_flag("--id", "ID", "The producer's id, or the broker's offset id", job->id)}});
}

}  // namespace ramjet::cli
