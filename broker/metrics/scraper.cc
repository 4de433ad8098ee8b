#include "broker/metrics/scraper.h"

#include <algorithm>

#include "broker/metrics/families.h"
#include "protocol/bodies/diagnosis.h"
#include "runtime/blocking.h"
#include "runtime/pacer.h"

namespace ramjet::broker {
namespace {

/// On a cold disk, ages are filled in over several scrapes.
constexpr Duration time_to_read_ages = 100ms;

Snapshot::GroupFigures figures_of(const protocol::GroupReport& report) {
  Snapshot::GroupFigures figures{.name = report.name, .dead_letters = report.dead_letters};
  for (const protocol::QueueReport& queue : report.queues) {
    // Each topic's queues come together, from 0 up.
    if (queue.queue.queue_id == 0) figures.backlogs.push_back({queue.queue.topic});
    Snapshot::Backlog& backlog = figures.backlogs.back();
    backlog.lag += queue.lag;
    backlog.in_flight += queue.in_flight;
    if (queue.lag > 0) backlog.lag_ms = std::max(backlog.lag_ms, queue.lag_ms);
    if (queue.lag > queue.in_flight) backlog.ready_ms = std::max(backlog.ready_ms, queue.ready_ms);
  }
  for (Snapshot::Backlog& backlog : figures.backlogs) {
    if (backlog.lag == 0) backlog.lag_ms = 0;
    if (backlog.lag == backlog.in_flight) backlog.ready_ms = 0;
  }
  for (const protocol::Finding& finding : diagnose(report))
    figures.findings.push_back(finding.kind);
  return figures;
}

}  // namespace

Task<void> Scraper::write_to(Exposition& out) {
  Snapshot snapshot{.vitals = co_await gauges_.read(),
                    .traffic = co_await rates_.traffic(),
                    .permission = options_.permission()};
  co_await add_topics(snapshot);
  co_await add_groups(snapshot);
  add_clients(snapshot);
  co_await run_blocking([&] {
    // The move has it freed off the core too.
    write_metrics(out, options_, Snapshot(std::move(snapshot)));
    return std::monostate();
  });
}

Task<void> Scraper::add_topics(Snapshot& snapshot) {
  const auto& topics = catalog_.tables().topics.entries;
  const auto& verdicts = coordinator_.verdicts();
  Pacer pacer;
  for (auto next = topics.begin(); next != topics.end();) {
    const Entry<protocol::TopicConfig> config = next++->second;
    if (const Topic* topic = catalog_.view().find_topic(config->name)) {
      if (const auto found = verdicts.find(config->name); found != verdicts.end()) {
        snapshot.topics.push_back(
            {config, topic->id, found->second.commits, found->second.rollbacks});
      } else if (snapshot.traffic.intakes.contains(topic->id) ||
                 snapshot.traffic.outflows.contains(topic->id)) {
        snapshot.topics.push_back({config, topic->id});
      }
    }
    if (!pacer.is_due()) continue;
    co_await next_turn();
    next = topics.upper_bound(config->name);
  }
}

Task<void> Scraper::add_groups(Snapshot& snapshot) {
  const Instant deadline = now() + time_to_read_ages;
  for (Readership rest = co_await surveyor_.whole_readership(); !rest.empty();) {
    auto reports = co_await surveyor_.report_on_some(rest, Surveyor::Purpose::diagnosis, deadline);
    co_await run_blocking([&] {
      std::ranges::transform(std::exchange(reports, {}), back_inserter(snapshot.groups),
                             figures_of);
      return std::monostate();
    });
  }
}

void Scraper::add_clients(Snapshot& snapshot) {
  for (const auto& [group, members] : members_.view().groups()) {
    for (const auto& [connection, member] : members) {
      ++snapshot.consumers[{group, member->consume_type, {member->language, member->version}}];
    }
  }
  for (const Producers::Client* client : producers_.list()) {
    snapshot.producers[{client->language, client->version}] +=
        static_cast<int>(client->groups.size());
  }
}

}  // namespace ramjet::broker
