#include <deque>

#include "cli/cluster_job.h"
#include "cli/commands.h"
#include "cli/message_view.h"
#include "cli/output.h"
#include "cli/topic_reader.h"
#include "protocol/properties.h"

namespace ramjet::cli {
namespace {

class Tail final : public ClusterJob {
 public:
  TopicReader::Options reading{.from = TopicReader::Options::From::end, .follow = true, .back = 10};
  /// 0 for no limit.
  std::int64_t count = 0;

  Task<Result<void>> run(Cluster& cluster) override {
    TopicReader reader(cluster, reading);
    auto outcome = co_await reader.open();
    if (outcome) outcome = co_await print_last(reader);
    if (outcome) outcome = co_await follow(reader);
    co_await reader.close();
    co_return outcome;
  }

 private:
  /// Any one queue may have them all, so that many are read from each.
  Task<Result<void>> print_last(TopicReader& reader) {
    std::deque<std::pair<std::string, std::string>> last;
    while (true) {
      const auto next = co_await reader.next();
      if (!next) co_return pass_on(next);
      if (!next->has_value()) break;
      last.emplace_back((*next)->broker, (*next)->record.bytes);
      if (reader.is_new(**next)) break;
      if (std::ssize(last) > reading.back) last.pop_front();
    }
    for (const auto& [broker, bytes] : last) show(broker, *protocol::parse_record(bytes));
    co_return Result<void>();
  }

  Task<Result<void>> follow(TopicReader& reader) {
    while (!is_done()) {
      const auto next = co_await reader.next();
      if (!next) co_return pass_on(next);
      if (next->has_value()) {
        show((*next)->broker, (*next)->record);
        continue;
      }
      if (const auto flushed = flush_output(); !flushed) co_return flushed;
      co_await reader.wait_for_more();
    }
    co_return Result<void>();
  }

  void show(std::string_view broker, const protocol::RecordView& record) {
    if (is_done()) return;
    ++shown_;
    if (options.json) return print_message_json(broker, record);
    print(fmt::format("{}  {}/{}@{}  tag={}  keys={}  {}\n", time_text(record.store_time_ms),
                      shown(broker), record.queue_id, record.queue_offset,
                      property_text(record, protocol::property::tags),
                      property_text(record, protocol::property::keys), body_text(record)));
  }

  bool is_done() const { return count != 0 && shown_ >= count; }

  std::int64_t shown_ = 0;
};

}  // namespace

Command message_tail_command() {
  const auto job = std::make_shared<Tail>();
  return cluster_job_command(
      job,
      {.name = "tail",
       .summary = "Print a topic's last messages, and then new ones as they come",
       .footer = "A line has the time, BROKER/QUEUE@OFFSET, the tag, the keys and the body. It "
                 "changes nothing\non the brokers, and runs until Ctrl-C.\n\n"
                 "Examples:\n"
                 "  ramjet message tail orders\n"
                 "  ramjet message tail orders --last 0 --tag refunded --json",
       .flags = {
           topic_argument(job->reading.topic),
           number_flag("--last", "Begin with this many old messages", job->reading.back, 0, 10'000),
           tags_flag(job->reading.tags),
           number_flag("--count", "End after this many in all", job->count, 1, INT64_MAX)}});
}

}  // namespace ramjet::cli
