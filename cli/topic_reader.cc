#include "cli/topic_reader.h"

#include <algorithm>

#include "protocol/messages/offsets.h"
#include "protocol/messages/pull.h"
#include "protocol/properties.h"
#include "protocol/tags.h"

namespace ramjet::cli {
namespace {

using namespace protocol;

/// Every broker has this group, so reading under its name creates none.
constexpr std::string_view tools_group = "TOOLS_CONSUMER";
constexpr Duration long_poll = 15s;

}  // namespace

Task<Result<void>> TopicReader::open() {
  const auto placements = co_await cluster_.placements(options_.topic);
  if (!placements) co_return pass_on(placements);
  for (const Placement& at : *placements) {
    if (!options_.brokers.empty()) {
      if (std::ranges::count(options_.brokers, at.broker) == 0) continue;
      if (at.readable_queues == 0)
        co_return fail(Exit::failure, "{} does not let topic {} be read", at.broker,
                       options_.topic);
    }
    for (std::int32_t id = 0; id < at.readable_queues; ++id) {
      queues_.push_back({.broker = at.broker, .address = at.reader, .id = id});
      if (const auto found = co_await find_start(queues_.back()); !found) co_return found;
    }
  }
  if (queues_.empty() && options_.brokers.empty())
    co_return fail(Exit::failure, "no broker lets topic {} be read", options_.topic);
  for (Queue& queue : queues_) advance(queue);
  co_return Result<void>();
}

Task<Result<void>> TopicReader::find_start(Queue& queue) {
  if (!options_.group.empty()) {
    const auto stored = co_await cluster_.call(
        queue.address, QueryConsumerOffsetRequest{.group = options_.group,
                                                  .topic = options_.topic,
                                                  .queue_id = queue.id,
                                                  .set_zero_if_not_found = false});
    if (stored) {
      queue.committed = queue.offset = stored->offset;
      co_return Result<void>();
    }
    if (stored.error().code != ResponseCode::query_not_found) co_return pass_on(stored);
  }
  // From the start, a pull at 0 is told where the queue begins now.
  if (options_.from == Options::From::start) co_return Result<void>();
  const auto end = co_await cluster_.call(
      queue.address, GetMaxOffsetRequest{.topic = options_.topic, .queue_id = queue.id});
  co_return end.map([&](const OffsetResponse& response) {
    queue.end = response.offset;
    queue.offset = std::max<std::int64_t>(0, response.offset - options_.back);
  });
}

Task<Result<std::optional<TopicReader::Message>>> TopicReader::next() {
  if (lent_ != nullptr) advance(*std::exchange(lent_, nullptr));
  while (awaited_ > 0 && !failure_) co_await changed_.wait();
  if (failure_) co_return Failure(*failure_);
  if (ready_.empty()) co_return std::nullopt;

  lent_ = ready_.extract(ready_.begin()).mapped();
  const Message message{lent_->broker, lent_->unread_reversed.back()};
  lent_->unread_reversed.pop_back();
  co_return message;
}

Task<void> TopicReader::wait_for_more() {
  while (ready_.empty() && !failure_) co_await changed_.wait();
}

void TopicReader::advance(Queue& queue) {
  if (!queue.unread_reversed.empty()) {
    const RecordView& first = queue.unread_reversed.back();
    ready_.emplace(Order{first.store_time_ms, queue.broker, first.log_offset, queue.id}, &queue);
  } else if (options_.follow || !queue.caught_up()) {
    pulls_.spawn(refill(queue));
  }
}

Task<void> TopicReader::refill(Queue& queue) {
  const std::size_t weight = queue.caught_up() ? 0 : 1;
  awaited_ += weight;
  const auto pulled = co_await pull(queue);
  awaited_ -= weight;
  if (!pulled && !failure_) failure_ = pulled.error();
  if (!failure_) advance(queue);
  changed_.notify_all();
}

Task<Result<void>> TopicReader::pull(Queue& queue) {
  const bool park = queue.caught_up();
  const Duration hold = park ? long_poll : 0s;
  const PullRequest request{
      .group = options_.group.empty() || options_.peeks ? std::string(tools_group) : options_.group,
      .topic = options_.topic,
      .queue_id = queue.id,
      .queue_offset = queue.offset,
      .max_messages = 32,
      .sys_flag = pull_flag::has_subscription | (park ? pull_flag::may_suspend : 0),
      .suspend_timeout_ms = hold / 1ms,
      .subscription = options_.tags};
  const auto reply = co_await cluster_.exchange(queue.address, request, hold);
  if (!reply) co_return pass_on(reply);

  using enum ResponseCode;
  const ResponseCode code = reply->code();
  if (code != success && code != pull_not_found && code != pull_retry_immediately &&
      code != pull_offset_moved) {
    co_return Cluster::refusal(queue.address, *reply);
  }
  auto response = decode<PullResponse>(reply->frame());
  if (!response) co_return pass_on(response);
  // Asking again would get the same answer for ever.
  if (code != pull_not_found && response->next_begin_offset == queue.offset) {
    co_return Cluster::refusal(queue.address, *reply);
  }
  if (const auto unpacked = unpack(queue, std::move(response->body)); !unpacked) co_return unpacked;
  queue.offset = response->next_begin_offset;
  if (!queue.end) queue.end = response->max_offset;
  if (code == pull_not_found) queue.end = std::min(*queue.end, queue.offset);
  co_return Result<void>();
}

Result<void> TopicReader::unpack(Queue& queue, std::string bytes) const {
  queue.bytes = std::move(bytes);
  // The broker chose by hash codes, which can collide.
  const auto tags = split_tags(options_.tags);
  std::vector<RecordView> records;
  for (std::string_view rest = queue.bytes; !rest.empty();) {
    const auto record = parse_record(rest);
    if (!record || !record->crc_matches()) {
      return fail(Exit::failure, "{} sent a damaged message from queue {}, at or after offset {}",
                  queue.broker, queue.id, queue.offset);
    }
    rest.remove_prefix(record->bytes.size());
    const std::string_view tag = Properties(record->properties).find(property::tags);
    if (tags.empty() || std::ranges::count(tags, tag) > 0) records.push_back(*record);
  }
  queue.unread_reversed.assign(records.rbegin(), records.rend());
  return {};
}

Task<Result<void>> TopicReader::commit() {
  if (options_.group.empty()) co_return Result<void>();
  for (Queue& queue : queues_) {
    const auto& unread = queue.unread_reversed;
    const std::int64_t consumed = unread.empty() ? queue.offset : unread.back().queue_offset;
    if (consumed == queue.committed) continue;
    const auto saved = co_await cluster_.call(
        queue.address, UpdateConsumerOffsetRequest{.group = options_.group,
                                                   .topic = options_.topic,
                                                   .queue_id = queue.id,
                                                   .commit_offset = consumed});
    if (!saved) co_return pass_on(saved, "cannot save the group's offset");
    queue.committed = consumed;
  }
  co_return Result<void>();
}

Task<void> TopicReader::close() {
  co_await cluster_.close();
  co_await pulls_.drain();
}

Flag tags_flag(std::string& target) {
  return checked(
      [](std::string_view text) { return TagFilter::parse(text).map([](const auto&) {}); },
      text_flag("--tag", "TAGS", "Only these, as in 'a || b'", target));
}

}  // namespace ramjet::cli
