#include "broker/migration/obstacles.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "broker/schedule/rocketmq_schedule.h"
#include "protocol/bodies/catalog.h"
#include "protocol/bodies/json_reader.h"
#include "protocol/names.h"
#include "runtime/printable.h"
#include "runtime/state_file.h"
#include "store/layout.h"

namespace ramjet::broker {
namespace {

using Names = std::vector<std::string>;

/// A way of running RocketMQ that Ramjet cannot serve.
struct Variant {
  std::string_view name;
  std::string_view remedy;
};

constexpr std::string_view drain =
    "start Ramjet on a new store, and let consumers drain this one through RocketMQ";

constexpr Variant dledger{"a DLedger log", drain};
constexpr Variant rocksdb_queues{
    "ConsumeQueues in RocksDB",
    "if they only double the plain files, turn rocksdbCQDoubleWriteEnable off and remove RocksDB's "
    "files; if not, let consumers drain this store through RocketMQ"};
constexpr Variant rocksdb_metadata{
    "topics, groups or offsets in RocksDB",
    "export them with `mqadmin rocksDBConfigToJson`, and remove the databases"};
constexpr Variant rocksdb_messages{
    "timers, transactions or a key index in RocksDB",
    "let the timers and transactions end, restart RocketMQ without timerRocksDBEnable, "
    "transRocksDBEnable and indexRocksDBEnable, and remove that directory"};
constexpr Variant rocksdb_pop{
    "POP's unacknowledged messages in RocksDB",
    "stop the POP consumers, wait until all is acknowledged, and remove that directory"};
constexpr Variant access_data{
    "users or ACLs",
    "while RocketMQ runs, save them with `ramjet user export`, then set access.enabled and name "
    "that file in access.import; or move them out of the store to do without"};
constexpr Variant batch_queues{"batch queues", "drain and delete the topics that have them"};
constexpr Variant compaction{"compacted topics",
                             "delete those topics, and remove compaction/compactionLog"};
constexpr Variant tiered{"a tiered store", drain};
constexpr Variant light_queues{"light queues or lite topics", "drain and delete them"};
constexpr Variant static_topics{"static topics", "drain and delete them"};
constexpr Variant wide_topics{"topics with over 65,536 queues", "drain and delete them"};
static_assert(store::max_queues_per_topic == 65'536);
constexpr Variant odd_names{
    "messages in topics whose names Ramjet does not allow",
    "delete those topics, and let RocketMQ run until their messages have expired"};
constexpr Variant controller{
    "the state of controller mode",
    "restart the master as a lone broker, without enableControllerMode, and remove that state"};

/// A path in the store that gives a variant away.
struct Sign {
  enum class Test {
    exists,
    has_entries,
    is_database,
    /// RocketMQ creates some databases whether or not it uses them.
    has_rows,
  };

  /// A last `*` stands for any end of the name.
  std::string_view path;
  Test test;
  const Variant& variant;
};

using enum Sign::Test;
constexpr Sign signs[] = {
    {"dledger-*", has_entries, dledger},
    {"consumequeue", is_database, rocksdb_queues},
    {"consumequeue_rocksdb", is_database, rocksdb_queues},
    {"config/topics", is_database, rocksdb_metadata},
    {"config/subscriptionGroups", is_database, rocksdb_metadata},
    {"config/consumerOffsets", is_database, rocksdb_metadata},
    {"config/metadata", is_database, rocksdb_metadata},
    {"config/rdb", is_database, rocksdb_metadata},
    {"rocksdbstore", has_rows, rocksdb_messages},
    {"kvStore", has_rows, rocksdb_pop},
    {"config/users", has_rows, access_data},
    {"config/acls", has_rows, access_data},
    {"batchconsumequeue", has_entries, batch_queues},
    {"compaction/compactionLog", has_entries, compaction},
    {"config/tieredStoreMetadata.json", exists, tiered},
    {"consumequeue/%LMQ%*", exists, light_queues},
    {"epochFileCheckpoint", exists, controller},
    {"brokerIdentity", exists, controller},
};

/// A topic's attribute that does the same.
struct Attribute {
  std::string_view name;
  std::string_view value;
  const Variant& variant;
};

constexpr Attribute attributes[] = {
    {"queue.type", "BatchCQ", batch_queues},
    {"cleanup.policy", "COMPACTION", compaction},
    {"message.type", "LITE", light_queues},
};

/// RocketMQ gives all its queue files one size, so a few of them tell.
constexpr std::size_t sampled_topics = 16;

bool contains(const Names& sorted, std::string_view name) {
  return std::ranges::binary_search(sorted, name);
}

Result<Names> parse_static_topics(std::string_view text) {
  Names topics;
  const auto read = [&](const protocol::JsonValue& json) {
    for (const auto& topic : json["topicQueueMappingInfoMap"].members()) {
      topics.emplace_back(topic.key());
    }
  };
  return protocol::read_json("static topics", text, protocol::any_number_of_values, read).map([&] {
    return topics;
  });
}

/// "a, b", or "a, b, c and 2 more".
std::string first_of(const Names& names) {
  const std::size_t shown = std::min<std::size_t>(names.size(), 3);
  const std::string first =
      printable(fmt::to_string(fmt::join(std::span(names).first(shown), ", ")));
  return shown == names.size() ? first : fmt::format("{} and {} more", first, names.size() - shown);
}

/// Paths are from the store's root. One that is missing counts as empty, since RocketMQ may remove
/// it at any moment. Any other failure is kept for the end, so that the checks need not look.
class Inspection {
 public:
  enum class Scope { all, variants };

  Inspection(Disk& disk, const store::Options& options)
      : disk_(disk), layout_(options.dir, options.segment_size, options.queue_file_size) {}

  /// `loses_users`: whether users that RocketMQ has there would be left behind.
  Task<Result<Names>> run(Scope scope, bool loses_users) {
    const Names root = co_await list("");
    const bool ramjet_was_here = contains(root, "ramjet");
    if (contains(root, "checkpoint") || (!root.empty() && !ramjet_was_here)) {
      for (const Sign& sign : signs) {
        if (loses_users || &sign.variant != &access_data) co_await check(sign);
      }
      co_await check_topics();
      co_await check_queue_names();
      co_await check_progress_files();
      const bool has_queues = co_await check_queue_files(ramjet_was_here);
      co_await check_segments(has_queues);
    }
    if (scope == Scope::variants) faults_.clear();
    if (failure_) co_return Failure(*failure_);
    co_return describe();
  }

 private:
  struct Finding {
    const Variant* variant;
    Names evidence;
  };

  Task<void> check(const Sign& sign) {
    const std::size_t name_start = sign.path.find('/') + 1;
    const std::string parent(sign.path.substr(0, name_start));
    const std::string_view pattern = sign.path.substr(name_start);
    for (const std::string& name : co_await list(parent)) {
      const bool matches = pattern.ends_with('*')
                               ? name.starts_with(pattern.substr(0, pattern.size() - 1))
                               : name == pattern;
      if (matches && co_await passes(sign.test, parent + name)) note(sign.variant, parent + name);
    }
  }

  Task<bool> passes(Sign::Test test, std::string path) {
    if (test == exists) co_return true;
    const Names names = co_await list(path);
    if (test == has_entries) co_return !names.empty();
    // No topic's name has a dot, and every RocksDB database has a write-ahead log or a table.
    for (const std::string& name : names) {
      if (name.ends_with(".sst")) co_return true;
      if (!name.ends_with(".log")) continue;
      if (test == is_database || co_await size_of(path + "/" + name) > 0) co_return true;
    }
    co_return false;
  }

  Task<void> check_topics() {
    const auto table = co_await load("config/topics.json", protocol::parse_topic_table);
    for (const protocol::TopicConfig& topic : table.topics) {
      if (std::max(topic.read_queues, topic.write_queues) > store::max_queues_per_topic) {
        note(wide_topics, "topic " + topic.name);
      }
      for (const auto& [name, value, variant] : attributes) {
        const auto found = topic.attributes.find(std::string(name));
        if (found == topic.attributes.end() || found->second != value) continue;
        note(variant, fmt::format("topic {} with {}={}", topic.name, name, value));
      }
    }
    for (const auto& topic : co_await load("config/topicQueueMapping.json", parse_static_topics)) {
      note(static_topics, "topic " + topic);
    }
  }

  /// A scan of the log would take their records for damage.
  Task<void> check_queue_names() {
    for (const std::string& topic : co_await list("consumequeue")) {
      if (protocol::check_topic_name(topic) || topic.starts_with("%LMQ%")) continue;
      const std::string path = "consumequeue/" + topic;
      if (co_await passes(has_entries, path)) note(odd_names, path);
    }
  }

  /// A start reads them only after it has rewritten the queues.
  Task<void> check_progress_files() {
    co_await load("config/subscriptionGroup.json", protocol::parse_group_table);
    co_await load("config/consumerOffset.json", protocol::parse_consumer_offset_table);
    co_await load("config/delayOffset.json", parse_delay_offsets);
  }

  /// Yields whether there are any. Ramjet's own, as a takeover that was cut short leaves them, may
  /// be shorter than RocketMQ's.
  Task<bool> check_queue_files(bool may_be_short) {
    Names topics = co_await list("consumequeue");
    topics.resize(std::min(topics.size(), sampled_topics));
    std::int64_t largest = 0;
    for (const std::string& topic : topics) {
      const Names queues = co_await list("consumequeue/" + topic);
      if (queues.empty()) continue;
      const std::string queue = fmt::format("consumequeue/{}/{}", topic, queues.front());
      const Names files = co_await list_numbered(queue);
      if (!files.empty())
        largest = std::max(largest, co_await size_of(queue + "/" + files.front()));
    }
    const auto configured = layout_.entries_per_queue_file() * store::Layout::queue_entry_bytes;
    if (largest > configured || (largest > 0 && largest < configured && !may_be_short)) {
      note_size("ConsumeQueue", largest, configured,
                "store.queue_file_size (mappedFileSizeConsumeQueue)");
    }
    co_return largest > 0;
  }

  Task<void> check_segments(bool has_queues) {
    constexpr std::string_view gather =
        "if storePathCommitLog names other directories, stop RocketMQ and move their files there";
    const Names names = co_await list_numbered("commitlog");
    if (names.empty() && has_queues && findings_.empty()) {
      faults_.push_back(fmt::format("the store has queues, but commitlog/ is empty: {}", gather));
    }
    // The oldest may have expired just now, and the newest may not have its size yet.
    std::int64_t largest = 0;
    for (std::size_t i = 0; i < std::min<std::size_t>(names.size(), 3); ++i) {
      largest = std::max(largest, co_await size_of("commitlog/" + names[i]));
    }
    if (largest == 0) co_return;
    if (largest != layout_.segment_size()) {
      note_size("CommitLog", largest, layout_.segment_size(),
                "store.segment_size (mappedFileSizeCommitLog)");
    }
    const auto gap = std::ranges::adjacent_find(names, [&](const auto& one, const auto& next) {
      return *store::position_in(next) - *store::position_in(one) != largest;
    });
    if (gap != names.end()) {
      faults_.push_back(fmt::format(
          "commitlog/ lacks the file after {}: {}; if it is lost, see `ramjet store repair`", *gap,
          gather));
    }
  }

  void note(const Variant& variant, std::string evidence) {
    auto finding = std::ranges::find(findings_, &variant, &Finding::variant);
    if (finding == findings_.end()) finding = findings_.insert(finding, {&variant, {}});
    finding->evidence.push_back(std::move(evidence));
  }

  void note_size(std::string_view kind, std::int64_t real, std::int64_t configured,
                 std::string_view setting) {
    faults_.push_back(fmt::format("the store's {} files have {} bytes, not {}: set {} to {}", kind,
                                  real, configured, setting, real));
  }

  Names describe() const {
    Names lines;
    for (const auto& [variant, evidence] : findings_) {
      lines.push_back(fmt::format("the store has {} ({}): {}", variant->name, first_of(evidence),
                                  variant->remedy));
    }
    lines.insert(lines.end(), faults_.begin(), faults_.end());
    return lines;
  }

  /// RocketMQ saves a file by renaming it to NAME.bak and writing it anew.
  template <typename Table>
  Task<Table> load(std::string path, Result<Table> (*parse)(std::string_view)) {
    std::optional<Error> problem;
    for (const char* suffix : {"", ".bak"}) {
      const auto text = or_empty(co_await read_state_file(disk_, located(path + suffix)));
      if (!text) continue;
      auto table = parse(*text);
      if (table) co_return std::move(*table);
      problem = problem.value_or(table.error());
    }
    if (problem) {
      faults_.push_back(fmt::format("{} is damaged ({}) and has no good .bak: restore it", path,
                                    problem->message));
    }
    co_return Table{};
  }

  Task<Names> list(std::string path) { co_return or_empty(co_await disk_.list(located(path))); }

  Task<Names> list_numbered(std::string path) {
    Names names = co_await list(std::move(path));
    std::erase_if(names, [](const std::string& name) { return !store::position_in(name); });
    co_return names;
  }

  Task<std::int64_t> size_of(std::string path) {
    const auto file = or_empty(co_await disk_.open(located(path), OpenMode::read));
    co_return file == nullptr ? 0 : static_cast<std::int64_t>(or_empty(co_await file->size()));
  }

  std::string located(const std::string& path) const {
    return path.empty() ? layout_.root() : layout_.root() + "/" + path;
  }

  template <typename T>
  T or_empty(Result<T> result) {
    if (result) return std::move(*result);
    const Error& error = result.error();
    if (!failure_ && !is_missing(error) && error.code != std::errc::not_a_directory) {
      failure_ = error;
    }
    return T{};
  }

  Disk& disk_;
  const store::Layout layout_;
  std::vector<Finding> findings_;
  Names faults_;
  std::optional<Error> failure_;
};

}  // namespace

Task<Result<std::vector<std::string>>> find_obstacles(Disk& disk, const Options& options) {
  Inspection inspection(disk, options.store);
  const bool imports_users = options.access.enabled && !options.access.import.empty();
  co_return co_await inspection.run(Inspection::Scope::all, /*loses_users=*/!imports_users);
}

Task<Result<std::vector<std::string>>> find_variants(Disk& disk, std::string directory) {
  Inspection inspection(disk, {.dir = std::move(directory)});
  co_return co_await inspection.run(Inspection::Scope::variants, /*loses_users=*/false);
}

}  // namespace ramjet::broker
