#include "broker/survey/surveyor.h"

#include <algorithm>
#include <deque>

#include "protocol/names.h"
#include "runtime/pacer.h"

namespace ramjet::broker {
namespace {

using protocol::GroupReport;
using protocol::QueueReport;

constexpr std::size_t queues_per_batch = 4096;

}  // namespace

struct Surveyor::Batch {
  /// A deque, since the places refer to their names.
  std::deque<GroupReport> reports;
  /// One for each of their queues, in order.
  std::vector<Place> places;
  /// The queues of their dead letters, and the report that each is for.
  std::vector<Place> dead_letters;
  std::vector<GroupReport*> dead_letters_of;
};

Task<Readership> Surveyor::with_offsets(ConsumerOffsets::Reader like) {
  Readership all;
  Pacer pacer;
  for (auto& [group, topic] : co_await consumption_.offsets().readers(std::move(like))) {
    if (group != protocol::resend_group) all[group].insert(std::move(topic));
    if (pacer.is_due()) co_await next_turn();
  }
  co_return all;
}

Task<Readership> Surveyor::readership(ConsumerOffsets::Reader like) {
  Readership all = co_await with_offsets(like);
  const auto& groups = members_.view().groups();
  Pacer pacer;
  for (auto next = groups.lower_bound(like.group);
       next != groups.end() && (like.group.empty() || next->first == like.group);) {
    const std::string group = next->first;
    std::size_t steps = 1;
    for (const auto& [connection, member] : next->second) {
      steps += member->subscriptions.size();
      for (const auto& [topic, subscription] : member->subscriptions) {
        if (like.topic.empty() || topic == like.topic) all[group].insert(topic);
      }
    }
    if (pacer.is_due(steps)) co_await next_turn();
    next = groups.upper_bound(group);
  }
  co_return all;
}

Task<Readership> Surveyor::whole_readership() {
  Readership known = co_await readership({});
  Readership all;
  const auto& groups = catalog_.tables().groups.entries;
  Pacer pacer;
  for (auto next = groups.begin(); next != groups.end();) {
    const auto added = all.emplace_hint(all.end(), next->first, std::move(known[next->first]));
    if (pacer.is_due()) co_await next_turn();
    next = groups.upper_bound(added->first);
  }
  co_return all;
}

Task<std::vector<GroupReport>> Surveyor::report_on_some(Readership& rest, Purpose purpose,
                                                        Instant deadline) {
  Batch batch;
  co_await take_groups(batch, rest, purpose);
  co_await consumption_.inspect(batch.places);
  co_await consumption_.inspect(batch.dead_letters);

  Pacer pacer;
  auto place = batch.places.begin();
  for (GroupReport& report : batch.reports) {
    for (QueueReport& queue : report.queues) {
      fill_in(queue, *place++, purpose);
      if (pacer.is_due()) co_await next_turn();
    }
  }
  for (std::size_t i = 0; i < batch.dead_letters.size(); ++i) {
    const auto [min, max] = batch.dead_letters[i].range;
    const store::QueueOffset resent = batch.dead_letters[i].offset.value_or(0);
    batch.dead_letters_of[i]->dead_letters += max - std::clamp(resent, min, max);
  }
  co_await find_times(batch, purpose, deadline);
  co_return {std::move_iterator(batch.reports.begin()), std::move_iterator(batch.reports.end())};
}

Task<GroupReport> Surveyor::report_on(std::string group, std::set<std::string> topics,
                                      Purpose purpose, Instant deadline) {
  Readership one;
  one.emplace(std::move(group), std::move(topics));
  co_return std::move((co_await report_on_some(one, purpose, deadline)).front());
}

Task<std::vector<Place>> Surveyor::places_in(std::string_view topic, std::string_view group) {
  std::vector<Place> places;
  add_places(places, topic, group, /*only_readable=*/false);
  co_await consumption_.inspect(places);
  co_return places;
}

Task<protocol::TopicStats> Surveyor::describe_topic(std::string topic, Instant deadline) {
  const std::vector<Place> places = co_await places_in(topic);
  std::vector<std::optional<std::int64_t>> times(places.size());
  std::vector<TimeQuery> queries;
  for (const Place& place : places) {
    const auto [min, max] = place.range;
    if (min < max) queries.push_back({place.queue, max - 1, &times[place.queue.index]});
  }
  co_await times_.find(queries, deadline);

  protocol::TopicStats stats;
  Pacer pacer;
  for (const Place& place : places) {
    stats.queues[{topic, options_.name, place.queue.index}] = {
        place.range.min, place.range.max, times[place.queue.index].value_or(0)};
    if (pacer.is_due()) co_await next_turn();
  }
  co_return stats;
}

Task<std::vector<std::int64_t>> Surveyor::count_messages(std::span<const std::string> topics) {
  std::vector<std::int64_t> counts(topics.size());
  for (std::size_t next = 0; next < topics.size(); co_await next_turn()) {
    std::vector<Place> places;
    std::vector<std::size_t> topic_of;
    for (; next < topics.size() && places.size() < queues_per_batch; ++next) {
      add_places(places, topics[next], "", /*only_readable=*/false);
      topic_of.resize(places.size(), next);
    }
    co_await consumption_.inspect(places);
    for (std::size_t i = 0; i < places.size(); ++i) {
      counts[topic_of[i]] += places[i].range.max - places[i].range.min;
    }
  }
  co_return counts;
}

void Surveyor::add_places(std::vector<Place>& places, std::string_view topic,
                          std::string_view group, bool only_readable) {
  const Topic* found = catalog_.view().find_topic(topic);
  if (found == nullptr) return;
  const std::int32_t count =
      std::max(found->config->read_queues, only_readable ? 0 : found->config->write_queues);
  for (std::int32_t index = 0; index < count; ++index) {
    places.push_back({{found->id, index}, group});
  }
}

std::vector<protocol::MemberReport> Surveyor::members_of(const std::string& group) {
  std::vector<protocol::MemberReport> reports;
  const MemberView::Group* members = members_.view().find_group(group);
  if (members == nullptr) return reports;
  for (const auto& [connection, member] : *members) {
    reports.push_back({.client_id = member->client_id,
                       .address = member->address,
                       .broker = options_.name,
                       .language = std::string(name_of(member->language)),
                       .version = member->version,
                       .broadcasts = member->message_model == protocol::MessageModel::broadcasting,
                       .online_ms = (now() - member->joined) / 1ms});
    for (const auto& [topic, subscription] : member->subscriptions) {
      const auto& [declared, filter] = subscription;
      reports.back().subscriptions.push_back(
          {topic, declared.expression_type, declared.expression,
           filter ? std::nullopt : std::optional(filter.error().message)});
    }
  }
  return reports;
}

Task<void> Surveyor::take_groups(Batch& batch, Readership& rest, Purpose purpose) {
  Pacer pacer;
  for (std::size_t weight = 0; !rest.empty() && weight < queues_per_batch;) {
    auto taken = rest.extract(rest.begin());
    const protocol::GroupConfig* config = catalog_.view().find_group(taken.key());
    GroupReport& report = batch.reports.emplace_back();
    report.name = std::move(taken.key());
    report.consume_enabled = config == nullptr || config->consume_enable;

    if (purpose == Purpose::diagnosis) {
      report.members = members_of(report.name);
      add_places(batch.dead_letters, protocol::dead_letter_topic(report.name),
                 protocol::resend_group, /*only_readable=*/true);
      batch.dead_letters_of.resize(batch.dead_letters.size(), &report);
    }
    if (!report.members.empty() &&
        std::ranges::all_of(report.members, &protocol::MemberReport::broadcasts)) {
      taken.mapped().clear();
    }
    for (const std::string& topic : taken.mapped()) {
      const std::size_t first = batch.places.size();
      add_places(batch.places, topic, report.name, /*only_readable=*/true);
      for (const Place& place : std::span(batch.places).subspan(first)) {
        report.queues.push_back({.queue = {topic, options_.name, place.queue.index}});
      }
      if (pacer.is_due(batch.places.size() - first)) co_await next_turn();
    }
    weight += 1 + report.members.size() + report.queues.size();
    if (pacer.is_due(1 + report.members.size())) co_await next_turn();
  }
}

void Surveyor::fill_in(QueueReport& report, Place& place, Purpose purpose) {
  report.min_offset = place.range.min;
  report.max_offset = place.range.max;
  report.offset = place.offset;
  report.lag = std::max<std::int64_t>(0, report.max_offset - report.start());
  report.lock_holder = std::move(place.lock_holder);

  const auto& [pulled, reader, still_since] = place.footprint;
  if (still_since) report.still_ms = std::max<std::int64_t>(0, (now() - *still_since) / 1ms);
  report.in_flight = std::clamp<std::int64_t>(pulled - report.start(), 0, report.lag);
  const MemberView::Group* members = reader ? members_.view().find_group(place.group) : nullptr;
  if (members != nullptr && members->contains(*reader)) {
    report.reader = members->at(*reader)->client_id;
  }
  // Whoever takes over from a member that has left pulls them again.
  if (purpose == Purpose::diagnosis && report.reader.empty()) report.in_flight = 0;
  report.oldest_offset = report.start();
  report.ready_offset = report.start() + report.in_flight;

  if (const auto& leases = place.leases) {
    report.is_popped = leases->is_popped;
    report.oldest_offset = std::max(leases->oldest, report.min_offset);
    report.ready_offset = std::clamp(leases->next, report.min_offset, report.max_offset);
    report.in_flight = leases->count;
    report.lag = report.max_offset - report.ready_offset + leases->count - leases->count_ahead;
  }
}

Task<void> Surveyor::find_times(Batch& batch, Purpose purpose, Instant deadline) {
  std::vector<std::pair<QueueReport*, store::QueueId>> queues;
  for (GroupReport& report : batch.reports) {
    for (QueueReport& queue : report.queues) {
      queues.emplace_back(&queue, batch.places[queues.size()].queue);
    }
  }
  std::ranges::sort(queues, std::greater(), [](const auto& one) { return one.first->lag; });

  std::vector<TimeQuery> queries;
  for (const auto& [queue, id] : queues) {
    const store::QueueOffset start = queue->start();
    if (purpose == Purpose::progress) {
      if (start > queue->min_offset) queries.push_back({id, start - 1, &queue->last_consumed_ms});
    } else if (queue->lag > 0) {
      queries.push_back({id, queue->oldest_offset, &queue->lag_ms});
      if (queue->in_flight > 0 && queue->in_flight < queue->lag) {
        queries.push_back({id, queue->ready_offset, &queue->ready_ms});
      }
    }
  }
  co_await times_.find(queries, deadline);
  if (purpose == Purpose::progress) co_return;

  // So far these are store times, and a diagnosis wants ages.
  const std::int64_t now_ms = wall_time_ms();
  for (const auto& [queue, id] : queues) {
    for (std::optional<std::int64_t>* time : {&queue->lag_ms, &queue->ready_ms}) {
      if (*time) *time = std::max<std::int64_t>(0, now_ms - **time);
    }
    if (queue->lag == 0) queue->lag_ms = 0;
    if (queue->in_flight == 0) queue->ready_ms = queue->lag_ms;
    if (queue->in_flight == queue->lag) queue->ready_ms = 0;
  }
}

}  // namespace ramjet::broker
