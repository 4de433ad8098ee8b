
#include "cli/commands.h"
#include "cli/message_view.h"
#include "cli/output.h"
#include "cli/store_job.h"
#include "protocol/bodies/message.h"
#include "protocol/properties.h"
#include "store/offline/log_window.h"
#include "store/offline/overview.h"
#include "store/offline/queue_search.h"
#include "store/queueing.h"
#include "store/record_check.h"

namespace ramjet::cli {
namespace {

using namespace store::offline;
using protocol::JsonWriter;
using protocol::RecordView;
using store::LogOffset;
using store::QueueOffset;

void print_fields(const Table& fields) {
  for (const auto& field : fields) print(fmt::format("{:<14}{}\n", field[0], shown(field[1])));
}

class Inspect final : public StoreJob, private Observer {
 public:
  /// -1 if not given.
  LogOffset offset = -1;
  std::int32_t queue = -1;
  QueueOffset from = -1;
  std::string topic;
  std::int64_t limit = 20;
  bool with_records = false;

  Task<Result<void>> run(StoppedStore& store) override {
    if (const auto checked = check_flags(); !checked) co_return checked;
    LogWindow window(store.disk, store.layout, 0);
    if (offset >= 0) co_return co_await show_record(store.layout, window, offset);

    auto overview = co_await overview_of(store, *this);
    if (!overview) co_return pass_on(overview);
    if (!topic.empty()) {
      std::erase_if(overview->queues, [&](const auto& named) { return named.first != topic; });
      if (overview->queues.empty()) {
        co_return fail(Exit::not_found, "the store has no queue of topic {}", topic);
      }
    }
    if (queue >= 0) co_return co_await show_entries(store, window, overview->queues[topic][queue]);
    json ? print_summary_json(store, *overview) : print_summary(store, *overview);
    show_queues(*overview);
    co_return {};
  }

 private:
  void found(const store::offline::Finding&) override {}
  void advanced(std::int64_t done, std::int64_t total) override {
    if (done > 0) meter_.show(done, total);
  }

  Result<void> check_flags() const {
    if (offset >= 0 && !topic.empty())
      return fail(Exit::usage, "give --offset or --topic, not both");
    if (queue >= 0 && topic.empty()) return fail(Exit::usage, "--queue needs --topic");
    if (queue < 0 && (from >= 0 || with_records)) {
      return fail(Exit::usage, "--from and --records need --topic and --queue");
    }
    return {};
  }

  static void print_summary(const StoppedStore& store, const Overview& overview) {
    const store::LastRun& last_run = store.last_run;
    print_fields({
        {"Store", fmt::format("{}'s, {}{}", last_run.rocketmq ? "RocketMQ" : "Ramjet",
                              last_run.stopped_cleanly ? "stopped cleanly" : "not stopped cleanly",
                              last_run.needs_rebuild() && !last_run.rocketmq
                                  ? "; the next start rebuilds its queues"
                                  : "")},
        {"Log", fmt::format("offsets {} to {}", last_run.log_start(), overview.log_end)},
        {"Segments",
         fmt::format("{} of {} bytes", last_run.segments.size(), store.layout.segment_size())},
        {"Synced", last_run.rocketmq ? "up to " + time_text(last_run.rocketmq->synced_time_ms)
                                     : fmt::format("up to offset {}", last_run.synced_end)},
        {"Oldest", time_text(overview.oldest_time_ms)},
        {"Newest", time_text(overview.newest_time_ms)},
    });
    if (overview.flaw_at_end.empty()) return;
    print_fields({{"At the end", overview.flaw_at_end + " (see `ramjet store verify`)"}});
  }

  static void print_summary_json(const StoppedStore& store, const Overview& overview) {
    const store::LastRun& last_run = store.last_run;
    print_json([&](JsonWriter& out) {
      out.member("kind", "summary");
      out.member("owner", owner_of(store));
      out.member("stopped_cleanly", last_run.stopped_cleanly);
      out.member("needs_rebuild", last_run.needs_rebuild());
      out.member("log_start", last_run.log_start());
      out.member("log_end", overview.log_end);
      out.member("segments", last_run.segments.size());
      out.member("segment_size", store.layout.segment_size());
      if (last_run.rocketmq) out.member("synced_time_ms", last_run.rocketmq->synced_time_ms);
      if (!last_run.rocketmq) out.member("synced_end", last_run.synced_end);
      out.member("oldest_time_ms", overview.oldest_time_ms);
      out.member("newest_time_ms", overview.newest_time_ms);
      if (!overview.flaw_at_end.empty()) out.member("flaw_at_end", overview.flaw_at_end);
    });
  }

  void show_queues(const Overview& overview) const {
    Table table{{"TOPIC", "QUEUE", "MIN OFFSET", "MAX OFFSET"}};
    for (const auto& [name, queues] : overview.queues) {
      for (const auto& [index, range] : queues) {
        if (!json) {
          table.push_back(
              {name, std::to_string(index), std::to_string(range.min), std::to_string(range.max)});
          continue;
        }
        print_json([&](JsonWriter& out) {
          out.member("kind", "queue");
          out.member("topic", name);
          out.member("queue", index);
          out.member("min_offset", range.min);
          out.member("max_offset", range.max);
        });
      }
    }
    if (json) return;
    print("\n");
    print_table(std::move(table));
  }

  /// It goes on past what is damaged, and fails with the first such at the end.
  Task<Result<void>> show_entries(const StoppedStore& store, LogWindow& window,
                                  store::QueueRange range) const {
    const QueueOffset start = from >= 0 ? from : range.min;
    if (start < range.min || start >= range.max) {
      co_return fail(Exit::failure, "queue {} of topic {} has {}", queue, topic,
                     range.min == range.max
                         ? "no message"
                         : fmt::format("only offsets {} to {}", range.min, range.max - 1));
    }
    constexpr auto row = "{:<14}{:<18}{:<10}{}\n";
    if (!json && !with_records) print(fmt::format(row, "OFFSET", "LOG OFFSET", "SIZE", "TAG CODE"));
    store::QueueFiles files(store.disk, store.layout, topic, queue);
    Result<void> outcome;
    for (QueueOffset next = start; next - start < std::min(limit, range.max - start); ++next) {
      const auto entry = co_await entry_at(files, next);
      if (!entry) {
        co_return fail(Exit::failure,
                       "{} has no entry for offset {}: a start rebuilds it from the log",
                       files.file_at(next), next);
      }
      if (with_records && !entry->is_void()) {
        const auto shown = co_await show_record(store.layout, window, entry->log_offset);
        if (outcome) outcome = shown;
        if (!json) print("\n");
      } else if (json) {
        print_entry_json(next, *entry);
      } else if (entry->is_void()) {
        print(fmt::format("{:<14}(cut out by a repair)\n", next));
      } else {
        print(fmt::format(row, next, entry->log_offset, entry->size, entry->tag_code));
      }
    }
    co_return outcome;
  }

  static void print_entry_json(QueueOffset queue_offset, const store::QueueEntry& entry) {
    print_json([&](JsonWriter& out) {
      out.member("kind", entry.is_void() ? "void" : "entry");
      out.member("offset", queue_offset);
      if (entry.is_void()) return;
      out.member("log_offset", entry.log_offset);
      out.member("size", entry.size);
      out.member("tag_code", entry.tag_code);
    });
  }

  /// A flawed record is shown too, as long as its fields can be told apart.
  Task<Result<void>> show_record(const store::Layout& layout, LogWindow& window,
                                 LogOffset place) const {
    const auto bytes = co_await window.record_at(place);
    if (!bytes) co_return pass_on(bytes);
    const auto record = protocol::parse_record(*bytes);
    if (!record) {
      const std::string absence = window.absence(place, protocol::blank_bytes);
      co_return fail(Exit::failure, "no record starts at {}: {}", layout.place_of(place),
                     absence.empty() ? record.error().message : absence);
    }
    const std::string_view flaw = store::flaw_of(*record, place);
    json ? print_record_json(*record, place, flaw) : print_record(*record, layout, place);
    if (flaw.empty()) co_return {};
    co_return fail(Exit::damaged, "the log is damaged at {}: {}", layout.place_of(place), flaw);
  }

  static void print_record(const RecordView& record, const store::Layout& layout, LogOffset place) {
    Table fields{
        {"Log offset", fmt::format("{}, {}", place, layout.place_of(place))},
        {"Size", std::to_string(record.bytes.size())},
        {"Topic", std::string(record.topic)},
        {"Queue", store::is_queued(record)
                      ? fmt::format("{}, offset {}", record.queue_id, record.queue_offset)
                      : "none"},
        {"Born", time_text(record.born_time_ms)},
        {"Stored", time_text(record.store_time_ms)},
        {"Flags", fmt::format("user {:#x}, system {:#x}", record.flag, record.sys_flag)},
    };
    if (record.prepared_transaction_offset != 0) {
      fields.push_back({"Settles", std::to_string(record.prepared_transaction_offset)});
    }
    for (const protocol::Property property : protocol::Properties(record.properties)) {
      fields.push_back({"Property", fmt::format("{}={}", property.name, property.value)});
    }
    print_fields(fields);
    print(fmt::format("{:<14}", "Body"));
    print_body(record);
  }

  static void print_record_json(const RecordView& record, LogOffset place, std::string_view flaw) {
    print_json([&](JsonWriter& out) {
      out.member("kind", "record");
      out.member("log_offset", place);
      out.member("size", record.bytes.size());
      if (!flaw.empty()) out.member("flaw", flaw);
      out.member("flag", record.flag);
      out.member("sys_flag", record.sys_flag);
      out.member("reconsume_times", record.reconsume_times);
      out.member("prepared_offset", record.prepared_transaction_offset);
      out.member("topic", record.topic);
      write_message(out, record);
    });
  }

  ProgressMeter meter_{"looking for the log's end"};
};

}  // namespace

Command store_inspect_command() {
  const auto job = std::make_shared<Inspect>();
  constexpr std::int64_t highest = INT64_MAX / 2;
  return store_job_command(
      job,
      {.name = "inspect",
       .summary = "Show a store's summary, a record or a queue's entries, and change nothing",
       .footer =
           "It reads only what it shows; `ramjet store verify` checks it all. A queue's max\n"
           "offset is the one that its next message gets.\n\n"
           "The exit status is 5 if a record that it shows is damaged, 4 if the store has no such\n"
           "topic, 6 if it is in use, and 2 if DIR is no store.\n\n"
           "Examples:\n"
           "  ramjet store inspect data\n"
           "  ramjet store inspect data --offset 1073741824\n"
           "  ramjet store inspect data --topic orders --queue 3 --from 1200 --limit 5\n"
           "  ramjet store inspect data --topic orders --queue 3 --records --json",
       .flags = {
           number_flag("--offset", "Show the record at this log offset", job->offset, 0, highest),
           text_flag("--topic", "NAME", "Show only this topic's queues", job->topic),
           number_flag("--queue", "Show the entries of this queue of the topic", job->queue, 0,
                       store::max_queues_per_topic - 1),
           number_flag("--from", "Start at this queue offset, not at the oldest", job->from, 0,
                       highest),
           number_flag("--limit", "The most entries to show", job->limit, 1, highest),
           switch_flag("--records", "Show the entries' records instead", job->with_records),
       }});
}

}  // namespace ramjet::cli
