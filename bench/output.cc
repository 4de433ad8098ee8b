#include "bench/output.h"

#include <array>
#include <nlohmann/json.hpp>

#include "runtime/printable.h"

namespace ramjet::bench {
namespace {

using Json = nlohmann::ordered_json;

struct Percentile {
  const char* key;
  const char* heading;
  unsigned per_mille;
};

constexpr std::array<Percentile, 5> percentiles{{{"p50", "p50", 500},
                                                 {"p90", "p90", 900},
                                                 {"p99", "p99", 990},
                                                 {"p999", "p99.9", 999},
                                                 {"max", "max", 1000}}};

constexpr std::string_view flow_columns = "{:<8}{:>13}{:>12}{:>9}";
constexpr std::string_view latency_column = "{:>11}";

std::string flow_row(std::string_view name, const Flow& flow) {
  const auto& [messages, errors] = flow.tally.counts;
  const Histogram& latency = flow.tally.latency;
  std::string row = fmt::format(flow_columns, name, grouped(messages), grouped(flow.per_second()),
                                grouped(errors));
  for (const Percentile& percentile : percentiles) {
    row += fmt::format(latency_column, latency.count() > 0
                                           ? with_unit(latency.percentile(percentile.per_mille))
                                           : "-");
  }
  return row + '\n';
}

std::string error_note(std::string_view lead_in, const std::optional<Flow>& flow) {
  if (!flow || flow->tally.counts.errors == 0) return "";
  return fmt::format("{} {}\n", lead_in, printable(flow->tally.first_error));
}

std::string cpu_text(const Report& report, Duration cpu) {
  return fmt::format("{:.2f} µs", report.microseconds_per_message(cpu));
}

Json json_of(const Histogram& latency) {
  if (latency.count() == 0) return nullptr;
  Json json;
  for (const Percentile& percentile : percentiles) {
    json[percentile.key] = in_microseconds(latency.percentile(percentile.per_mille));
  }
  return json;
}

Json json_of(const std::optional<Flow>& flow) {
  if (!flow) return nullptr;
  const Tally& tally = flow->tally;
  return {{"messages", tally.counts.messages},
          {"seconds", in_seconds(flow->elapsed)},
          {"per_second", rounded(flow->per_second())},
          {"errors", tally.counts.errors},
          {"first_error", tally.counts.errors > 0 ? Json(tally.first_error) : Json()},
          {"latency_us", json_of(tally.latency)}};
}

Json json_of(const Report& report) {
  const auto per_message = [&](std::optional<Duration> cpu) {
    return cpu ? Json(rounded(report.microseconds_per_message(*cpu))) : Json();
  };
  return {{"seconds", in_seconds(report.elapsed())},
          {"sent", json_of(report.sent)},
          {"received", json_of(report.received)},
          {"visible", json_of(report.visible)},
          {"generator_cpu_us_per_message", per_message(report.generator_cpu)},
          {"generator_utilisation", rounded(report.generator_utilisation)},
          {"broker_cpu_us_per_message", per_message(report.broker_cpu)}};
}

std::string text_of(const Json& json) {
  // A broker's remark need not be UTF-8.
  return json.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace

std::string to_table(const Report& report) {
  std::string text = fmt::format(flow_columns, "", "messages", "per second", "errors");
  for (const Percentile& percentile : percentiles) {
    text += fmt::format(latency_column, percentile.heading);
  }
  text += '\n';
  if (report.sent) text += flow_row("sent", *report.sent);
  if (report.received) text += flow_row("received", *report.received);
  if (report.visible) text += flow_row("visible", *report.visible);

  text += fmt::format("\nMeasured for {}. CPU per message: ", with_unit(report.elapsed()));
  if (report.broker_cpu) text += fmt::format("broker {}, ", cpu_text(report, *report.broker_cpu));
  text += fmt::format("generator {}, which was {:.0f}% busy.\n",
                      cpu_text(report, report.generator_cpu), 100 * report.generator_utilisation);
  return text + error_note("The first failed send got", report.sent) +
         error_note("The first failed pull got", report.received) +
         error_note("The queues' ends showed", report.visible);
}

std::string to_json(const Report& report) { return text_of(json_of(report)); }

}  // namespace ramjet::bench
