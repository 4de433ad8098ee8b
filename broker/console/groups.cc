#include "broker/console/groups.h"

#include "protocol/bodies/diagnosis.h"
#include "protocol/names.h"
#include "runtime/pacer.h"

namespace ramjet::broker::api {
namespace {

struct GroupRow {
  std::string name;
  std::size_t clients = 0;
  std::int64_t lag = 0;
  std::optional<std::int64_t> lag_ms;
  std::int64_t dead_letters = 0;
  std::vector<protocol::Finding> findings;
  bool is_popped = false;
  double out_per_second = 0;
};

GroupRow summary_of(const protocol::GroupReport& report) {
  return {report.name,         report.client_count(), report.lag(),      report.lag_ms(),
          report.dead_letters, diagnose(report),      report.is_popped()};
}

void write_value(protocol::JsonWriter& json, const GroupRow& row) {
  json.object([&] {
    json.member("group", row.name);
    json.member("system", protocol::is_builtin_group(row.name));
    json.member("clients", row.clients);
    json.member("popped", row.is_popped);
    json.member("lag", row.lag);
    json.member("lag_ms", row.lag_ms);
    json.member("dead_letters", row.dead_letters);
    json.member("out_per_second", row.out_per_second);
    json.member("findings", row.findings);
  });
}

}  // namespace

Reply Groups::list(const http::Request& request) const {
  const auto listing = Listing::of(request, {"lag"});
  if (!listing) co_return pass_on(listing);
  const bool by_lag = listing->order == "lag";
  co_await rates.refresh();

  // In name order, only the groups on the page need be surveyed.
  Readership rest = co_await surveyor.whole_readership();
  const std::size_t total = co_await run_blocking([&] {
    std::size_t wanted = 0;
    std::erase_if(rest, [&](const auto& one) {
      if (!listing->wants(one.first, protocol::is_builtin_group(one.first))) return true;
      const bool is_on_page = wanted++ / Listing::page_size == listing->page;
      return !is_on_page && !by_lag;
    });
    return wanted;
  });

  std::vector<GroupRow> rows;
  Pacer pacer;
  for (const Instant deadline = time_to_reply(); !rest.empty();) {
    const auto reports =
        co_await surveyor.report_on_some(rest, Surveyor::Purpose::diagnosis, deadline);
    auto row = co_await run_blocking([&] {
      std::ranges::transform(reports, back_inserter(rows), summary_of);
      return rows.end() - std::ssize(reports);
    });
    for (const protocol::GroupReport& report : reports) {
      for (const protocol::QueueReport& queue : report.queues) {
        if (queue.queue.queue_id != 0) continue;  // Once for each topic.
        row->out_per_second +=
            rates.per_second(rates.out_of(queue.queue.topic, report.name), rate_window);
        if (pacer.is_due()) co_await next_turn();
      }
      ++row;
    }
  }
  co_return co_await reply_with([&](protocol::JsonWriter& json) {
    if (by_lag) sort_down(rows, &GroupRow::lag, &GroupRow::name);
    listing->write_extent(json, total);
    json.key("groups").array([&] {
      for (const GroupRow& row : by_lag ? listing->page_of(rows) : rows) json.value(row);
    });
  });
}

Reply Groups::show(const http::Request& request) const {
  const auto listing = Listing::of(request);
  if (!listing) co_return pass_on(listing);
  const std::string name = request.parameter("name");
  if (catalog.view().find_group(name) == nullptr) co_return no_such_group(name);
  Readership readers = co_await surveyor.readership({.group = name});
  protocol::GroupReport report = co_await surveyor.report_on(
      name, std::move(readers[name]), Surveyor::Purpose::diagnosis, time_to_reply());

  co_return co_await reply_with([&](protocol::JsonWriter& json) {
    write_summary(json, report);
    json.member("findings", diagnose(report));
    listing->write_extent(json, report.queues.size());

    sort_down(report.queues, &protocol::QueueReport::lag, &protocol::QueueReport::queue);
    const auto page = listing->page_of(report.queues);
    report.queues = std::vector(page.begin(), page.end());
    report.members.resize(std::min(report.members.size(), Listing::page_size));
    write_details(json, report);
  });
}

}  // namespace ramjet::broker::api
