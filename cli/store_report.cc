#include "cli/store_report.h"

#include <algorithm>

#include "broker/migration/obstacles.h"
#include "broker/schedule/rocketmq_schedule.h"
#include "cli/output.h"
#include "protocol/bodies/catalog.h"
#include "runtime/state_file.h"
#include "store/append_batch.h"

namespace ramjet::cli {
namespace {

using store::offline::Finding;
using store::offline::Verified;

struct Words {
  std::string_view json;
  std::string_view text;
};

constexpr Words kinds[] = {
    {"damage", "Damage"},   {"lost_messages", "Lost"}, {"torn_tail", "Torn tail"},
    {"segment", "Segment"}, {"queue", "Queue"},        {"state_file", "State file"},
    {"variant", "Variant"},
};
constexpr Words remedies[] = {
    {"start", "a start sees to it"},
    {"repair", "needs repair"},
    {"by_hand", "needs your hand"},
};

std::string place_of(const Finding& finding, const store::Layout& layout) {
  if (const auto& stretch = finding.stretch) {
    return fmt::format("{} from {} (log offset {})", counted(stretch->length(), "byte"),
                       layout.place_of(stretch->start), stretch->start);
  }
  if (!finding.messages) return finding.file;
  const auto& [topic, index, offsets] = *finding.messages;
  return fmt::format("{} of queue {} of topic {}{}{}",
                     offsets.max - offsets.min == 1
                         ? fmt::format("offset {}", offsets.min)
                         : fmt::format("offsets {} to {}", offsets.min, offsets.max - 1),
                     index, topic, finding.file.empty() ? "" : ", in ", finding.file);
}

void write_place(protocol::JsonWriter& json, const Finding& finding, const store::Layout& layout) {
  if (!finding.file.empty()) json.member("file", finding.file);
  if (const auto& stretch = finding.stretch) {
    json.member("byte", stretch->start - layout.segment_start(stretch->start));
    json.member("length", stretch->length());
    json.member("log_offset", stretch->start);
  }
  if (const auto& messages = finding.messages) {
    json.member("topic", messages->topic);
    json.member("queue", messages->queue_index);
    json.member("first_offset", messages->offsets.min);
    json.member("last_offset", messages->offsets.max - 1);
  }
}

/// The catalog's changes before this one have expired.
store::QueueOffset journal_start(const store::LastRun& last_run) {
  if (!last_run.checkpoint) return 0;
  const auto& topics = last_run.checkpoint->topics;
  const auto journal =
      std::ranges::find(topics, store::catalog_topic, &store::Checkpoint::Topic::name);
  return journal == topics.end() || journal->queues.empty() ? 0 : journal->queues[0].range.min;
}

}  // namespace

Task<Result<Verified>> StoreReport::verify() {
  const auto variants = co_await broker::find_variants(store_.disk, store_.layout.root());
  if (!variants) co_return pass_on(variants);
  is_variant_ = !variants->empty();
  for (const std::string& variant : *variants) {
    found({.kind = Finding::Kind::variant,
           .remedy = Remedy::by_hand,
           .file = store_.layout.root(),
           .cause = variant});
  }
  co_await check_json_files();
  co_return co_await store::offline::verify(store_, *this);
}

void StoreReport::write_summary(protocol::JsonWriter& json, const Verified& verified) const {
  json.member("kind", "summary");
  json.member("owner", owner_of(store_));
  json.member("log_start", store_.last_run.log_start());
  json.member("log_end", verified.log_end);
  json.member("records", verified.records);
  json.member("queues", verified.queues);
  json.member("damaged_stretches", stretches_);
  json.member("damaged_bytes", damaged_bytes_);
  json.member("lost_messages", lost_messages_);
  json.key("findings").object([&] {
    for (std::size_t i = 0; i < counts_.size(); ++i) json.member(remedies[i].json, counts_[i]);
  });
}

std::string StoreReport::losses() const {
  return fmt::format("{} of the log in {}, and {} that queues are known to have had",
                     counted(damaged_bytes_, "byte"), counted(stretches_, "place"),
                     counted(lost_messages_, "message"));
}

Result<void> StoreReport::check_nothing_is_left() const {
  if (count(Remedy::by_hand) == 0) return {};
  return fail(Exit::damaged, "the store has {} that no repair can mend",
              counted(count(Remedy::by_hand), "fault"));
}

void StoreReport::found(const Finding& finding) {
  const Words& kind = kinds[static_cast<std::size_t>(finding.kind)];
  const Words& remedy = remedies[static_cast<std::size_t>(finding.remedy)];
  ++counts_[static_cast<std::size_t>(finding.remedy)];
  if (finding.kind == Finding::Kind::damage) {
    ++stretches_;
    damaged_bytes_ += finding.stretch->length();
  } else if (finding.kind == Finding::Kind::lost_messages) {
    const std::int64_t messages = finding.messages->offsets.max - finding.messages->offsets.min;
    lost_messages_ += std::min(messages, INT64_MAX - lost_messages_);
  }

  if (json_) {
    return print_json([&](protocol::JsonWriter& json) {
      json.member("kind", kind.json);
      write_place(json, finding, store_.layout);
      json.member("cause", finding.cause);
      json.member("remedy", remedy.json);
    });
  }
  const bool is_tail = finding.kind == Finding::Kind::torn_tail;
  print(shown(fmt::format("{}: {}: {} [{}]", kind.text, place_of(finding, store_.layout),
                          finding.cause,
                          is_tail ? "never known to be synced, so normal after a crash; a start "
                                    "cuts it"
                                  : remedy.text)) +
        "\n");
}

void StoreReport::report_file(std::string path, Remedy remedy, std::string cause) {
  found({.kind = Finding::Kind::state_file,
         .remedy = remedy,
         .file = std::move(path),
         .cause = std::move(cause)});
}

/// Yields what a start would load: the file, its .bak, or with neither an empty table. Yields
/// nothing if a start would fail.
template <typename Table>
Task<std::optional<Table>> StoreReport::check_json_file(std::string name,
                                                        Result<Table> (*parse)(std::string_view)) {
  const std::string path = store_.layout.config_directory() + "/" + name;
  std::vector<Result<Table>> copies;
  for (const char* suffix : {"", ".bak"}) {
    const auto text = co_await read_state_file(store_.disk, path + suffix);
    copies.push_back(text.and_then([&](const auto& found) {
      return found ? parse(*found) : fail(std::errc::no_such_file_or_directory, "it is missing");
    }));
  }
  const auto is_absent = [](const Result<Table>& copy) {
    return !copy && is_missing(copy.error());
  };
  if (std::ranges::all_of(copies, is_absent)) co_return Table{};

  Result<Table>& newer = copies[0];
  Result<Table>& older = copies[1];
  if (!older && !is_absent(older)) {
    report_file(path + ".bak", newer ? Remedy::start : Remedy::by_hand, older.error().message);
  }
  if (newer) co_return std::move(*newer);
  report_file(path, older ? Remedy::start : Remedy::by_hand,
              newer.error().message +
                  (older ? "; its .bak is good"
                         : "; restore it, or remove it and its .bak to start without them"));
  co_return older ? std::optional(std::move(*older)) : std::nullopt;
}

Task<void> StoreReport::check_json_files() {
  const auto topics = co_await check_json_file("topics.json", protocol::parse_topic_table);
  const auto groups =
      co_await check_json_file("subscriptionGroup.json", protocol::parse_group_table);
  co_await check_json_file("consumerOffset.json", protocol::parse_consumer_offset_table);
  co_await check_json_file("delayOffset.json", broker::parse_delay_offsets);

  const auto check_age = [this](const auto& table, std::string_view name, bool is_empty) {
    const store::QueueOffset start = journal_start(store_.last_run);
    if (table->catalog_offset.value_or(is_empty ? 0 : start) >= start) return;
    report_file(fmt::format("{}/{}", store_.layout.config_directory(), name), Remedy::by_hand,
                "it is missing or too old, and the changes that it lacks have expired; restore it");
  };
  if (topics) check_age(topics, "topics.json", *topics == protocol::TopicTable{});
  if (groups) check_age(groups, "subscriptionGroup.json", *groups == protocol::GroupTable{});

  // RocketMQ leaves the records of a deleted topic in the log, with no word of its deletion.
  if (!store_.last_run.rocketmq || !topics || topics->topics.empty()) co_return;
  auto& names = store_.last_run.rocketmq->topics.emplace();
  for (const protocol::TopicConfig& topic : topics->topics) names.push_back(topic.name);
}

}  // namespace ramjet::cli
