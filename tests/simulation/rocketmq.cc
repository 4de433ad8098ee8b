#include "tests/simulation/rocketmq.h"
#include "store/rocketmq_checkpoint.h"

#include "store/queue_files.h"
#include "tests/simulation/workload.h"

namespace ramjet::simulation {
namespace {

constexpr std::int64_t entry_bytes = store::Layout::queue_entry_bytes;

/// A folder's files as one.
struct Chain {
  std::int64_t start = 0;
  std::string bytes;
};

/// RocketMQ loads only files of one size that follow each other, and no other file.
Result<Chain> load(FileSystem& files, const std::string& folder, std::uint64_t file_size) {
  Chain chain;
  for (const std::string& path : files.files_under(folder)) {
    const auto start = store::position_in(path.substr(folder.size() + 1));
    if (chain.bytes.empty()) chain.start = start.value_or(0);
    const std::string bytes = files.read(path).value();
    if (start != chain.start + std::ssize(chain.bytes) || bytes.size() != file_size) {
      return violation("RocketMQ cannot load {}", path);
    }
    chain.bytes += bytes;
  }
  return chain;
}

/// RocketMQ takes a queue to end at its first empty entry.
Result<void> check_queue(const Queue& queue, const Chain& chain,
                         std::span<const QueueEntry> expected, LogOffset log_start) {
  const QueueOffset live = first_from(expected, log_start);
  const QueueOffset first = chain.start / entry_bytes;
  QueueOffset offset = first;
  for (std::size_t at = 0; at < chain.bytes.size(); at += entry_bytes, ++offset) {
    const QueueEntry entry = store::decode_entry(&chain.bytes[at]);
    if (entry.size <= 0) break;
    if (offset >= live && (offset >= std::ssize(expected) || entry != expected[offset])) {
      return violation("RocketMQ finds a wrong entry {} in {}", offset, queue.name());
    }
  }
  if (first <= live && offset == std::ssize(expected)) return {};
  return violation("RocketMQ finds {} to {} in {}, and not {} to {}", first, offset, queue.name(),
                   live, expected.size());
}

Result<void> check_files(World& world, const Model::Queues& queues, LogOffset log_start) {
  FileSystem& files = world.disk.files();
  const store::Layout layout = world.layout();
  if (files.find(layout.abort_file()) != nullptr) return violation("the hand-back left `abort`");
  const std::string checkpoint = files.read(layout.rocketmq_checkpoint_file()).value();
  if (!queues.empty() && store::synced_time_in(checkpoint) == 0) {
    return violation("RocketMQ's checkpoint is blank");
  }
  const auto log = load(files, layout.log_directory(), world.options.segment_size);
  if (!log) return pass_on(log);

  for (const auto& [queue, expected] : queues) {
    if (queue.topic == store::decision_topic) continue;
    const auto chain =
        load(files, layout.queues_directory() + "/" + queue.name(), world.options.queue_file_size);
    if (!chain) return pass_on(chain);
    if (auto checked = check_queue(queue, *chain, expected, log_start); !checked) return checked;
  }
  return {};
}

void append(World& world, const Queue& queue, QueueOffset queue_offset, LogOffset log_end) {
  FileSystem& files = world.disk.files();
  const store::Layout layout = world.layout();
  store::AppendBatch batch;
  batch.begin_run({.index = queue.index});
  add_record(world, batch, queue, false);
  Node* segment = files.find(layout.segment_file(log_end));
  const LogOffset end = log_end + std::ssize(batch.bytes());
  if (segment == nullptr || end + LogOffset{protocol::blank_bytes} > layout.segment_end(log_end)) {
    return;
  }

  world.count("appends by RocketMQ");
  files.sync(*files.create(files.place_of(layout.abort_file()), false).cached.place.directory,
             UINT64_MAX);
  store::AppendBatch::Run& run = batch.runs().front();
  run.outcome = store::AppendBatch::Outcome::stored;
  run.queue_offset = queue_offset;
  run.log_offset = log_end;
  protocol::stamp(batch.bytes().data(), queue_offset, log_end, wall_time_ms());
  segment->contents.write(log_end - layout.segment_start(log_end), std::as_const(batch).bytes());
  world.expect(world.model.enter(batch));
  world.model.promise_written(end);
}

}  // namespace

void play_rocketmq(World& world, const HandBack& hand_back) {
  if (world.disk.files().find(world.layout().rocketmq_checkpoint_file()) == nullptr) {
    if (hand_back.has_succeeded) world.expect<void>(violation("a hand-back has come undone"));
    return;
  }
  world.count("hand-backs");
  auto queues = world.model.queues();
  if (!world.expect(queues) || !world.expect(check_files(world, *queues, hand_back.log_start))) {
    return;
  }
  const Queue& queue = world.random().element_of(world.queues);
  if (world.random().one_in(2))
    append(world, queue, std::ssize((*queues)[queue]), hand_back.log_end);
}

}  // namespace ramjet::simulation
