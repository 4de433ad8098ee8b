#include "broker/migration/hand_back.h"

#include <netinet/in.h>

#include <algorithm>

#include "broker/catalog/catalog.h"
#include "broker/offsets/consumer_offsets.h"
#include "broker/replication/elected/store_role.h"
#include "broker/schedule/timetable.h"
#include "broker/transaction/open_halves.h"
#include "store/index/key_index.h"
#include "store/log_scanner.h"
#include "store/record_check.h"

namespace ramjet::broker {
namespace {

/// RocketMQ's checkpoint says so, or that Ramjet has never had it.
Task<bool> is_rocketmqs(const store::offline::StoppedStore& store) {
  if (store.last_run.rocketmq) co_return true;
  const auto own_files = co_await store.disk.list(store.layout.own_directory());
  co_return !own_files && is_missing(own_files.error());
}

/// The options may be mere defaults, so it asks the store.
Task<Result<void>> check_is_masters(const store::offline::StoppedStore& store,
                                    const Options& options) {
  if (!store.last_run.confirmed_end)
    co_return co_await check_store_suits_role(options.store, ReplicationRole::async_master);
  co_return fail(std::errc::operation_not_permitted,
                 "the store in {} is a replica's, and a hand-back would part its log from its "
                 "master's: give a RocketMQ slave an empty store, or for a RocketMQ master start "
                 "Ramjet on this one once with replication.role = \"async_master\"",
                 store.layout.root());
}

/// Without a sound checkpoint the options must be right, and opening the store tells if not.
void take_file_sizes(const store::offline::StoppedStore& store, store::Options& options) {
  const std::optional<store::Checkpoint>& checkpoint = store.last_run.checkpoint;
  if (!checkpoint) return;
  options.segment_size = checkpoint->segment_size;
  options.queue_file_size = checkpoint->entries_per_queue_file * store::Layout::queue_entry_bytes;
}

/// The options may be mere defaults, so the catalog must add no topic on their account. RocketMQ
/// adds its own.
void add_no_topics(Options& options) {
  constexpr std::string_view in_no_topics_name = ".";
  options.cluster = options.name = in_no_topics_name;
  options.auto_create_topics = false;
  options.trace_topic = false;
}

/// RocketMQ reads the log's end as it starts, and silently cuts off all from the first flaw on.
Task<Result<void>> check_last_segments(store::Store& store) {
  constexpr std::int64_t most_that_rocketmq_reads = 3;
  const store::Layout& layout = store.layout();
  const store::LogOffset end = store.confirmed_end();
  const store::LogOffset start =
      layout.segment_end(end) - most_that_rocketmq_reads * layout.segment_size();
  store::LogScanner scanner(store.disk(), layout, std::max(start, store.log_start()));
  while (scanner.position() < end) {
    const auto record = co_await scanner.next();
    if (!record) co_return pass_on(record);
    if (!record->has_value()) break;
  }
  if (scanner.position() >= end) co_return {};
  co_return store::log_is_damaged(layout, scanner.position(), scanner.flaw());
}

/// Loading the offsets moves them back to their queues' ends, and forgets those of deleted topics.
Task<Result<void>> tidy_offsets(const Options& options, Catalog& catalog, store::Store& store) {
  ConsumerOffsets offsets(options.offset_save_interval, catalog, store);
  const auto loaded = co_await offsets.load();
  co_await await_all_posts();
  const auto saved = co_await offsets.stop();
  co_return loaded ? saved : loaded;
}

Task<Result<HandBackReport>> hand_held_messages_back(const Options& options, Catalog& catalog,
                                                     store::Store& store,
                                                     protocol::Host store_host) {
  Timetable timetable(options, catalog.view(), store, store_host);
  if (const auto opened = co_await timetable.open(); !opened) co_return pass_on(opened);
  const auto handed = co_await timetable.hand_back();
  if (!handed) co_return pass_on(handed);

  OpenHalves halves(store, catalog.view(), store_host);
  auto done = co_await halves.open();
  if (done) done = co_await halves.hand_back();
  if (!done) co_return pass_on(done);
  co_return HandBackReport{.delayed_messages = handed->delayed,
                           .timers = handed->timers,
                           .open_transactions = std::ssize(halves.table())};
}

Task<Result<HandBackReport>> prepare(const Options& options, store::Store& store) {
  if (const auto sound = co_await check_last_segments(store); !sound) co_return pass_on(sound);
  // Only for records that no client sees: a message's copy keeps its own.
  const protocol::Host store_host{INADDR_LOOPBACK, options.listen.port};
  std::optional<store::index::KeyIndex> index;
  if (options.store.key_index) co_await index.emplace(store).start();

  Catalog catalog(options, store, store_host);
  auto loaded = co_await catalog.load();
  if (loaded) loaded = co_await tidy_offsets(options, catalog, store);
  auto report = loaded ? co_await hand_held_messages_back(options, catalog, store, store_host)
                       : pass_on(loaded);

  const auto saved = co_await catalog.stop();
  if (report && !saved) report = pass_on(saved);
  if (index && !report) co_await index->stop();
  if (index && report) {
    const auto completed = co_await index->complete();
    if (!completed) report = pass_on(completed, "cannot complete the key index");
  }
  co_return report;
}

}  // namespace

Task<Result<HandBackReport>> hand_back(store::offline::StoppedStore stopped, Options options) {
  if (co_await is_rocketmqs(stopped)) {
    if (!stopped.last_run.asked_for_rebuild) co_return HandBackReport{.was_rocketmqs = true};
    co_return fail(std::errc::operation_not_permitted,
                   "the store in {} has been repaired, and its queues are not fit for RocketMQ: "
                   "start Ramjet on it once, then hand it back",
                   stopped.layout.root());
  }

  options.store.dir = stopped.layout.root();
  take_file_sizes(stopped, options.store);
  if (const auto fit = co_await check_is_masters(stopped, options); !fit) co_return pass_on(fit);
  options.store.follows = options.store.waits_for_replicas = false;
  add_no_topics(options);
  // Each step that needs a sync asks for one.
  options.store.flush = store::Flush::async;
  stopped.lock = {};
  const auto store = co_await store::Store::open(stopped.disk, options.store, [] {});
  if (!store) co_return pass_on(store);

  const auto report = co_await prepare(options, **store);
  const auto closed = co_await (report ? (*store)->close_for_rocketmq() : (*store)->close());
  co_await await_all_posts();
  co_return closed ? report : pass_on(closed);
}

}  // namespace ramjet::broker
