#include "bench/scaling/summary.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "bench/figures.h"

namespace ramjet::bench {
namespace {

constexpr std::string_view step_columns =
    "{:<10}{:>6}{:>12}{:>9}{:>7}{:>10}{:>8}{:>10}{:>8}{:>8}{:>7}  {}\n";

std::string row_of(const Step& step, const Step& on_one_core) {
  const auto cost = [&](std::string_view key) {
    return fmt::format("{:.3f}", step.stage(key).microseconds_per_message);
  };
  return fmt::format(
      step_columns, name_of(step.trial),
      fmt::format("{}{}", step.shares_cpus ? "*" : "", step.cores), grouped(step.per_second),
      fmt::format("{:.2f}x", step.per_second / on_one_core.per_second), grouped(step.errors),
      with_unit(std::chrono::round<Duration>(step.p99_microseconds * 1.0us)),
      fmt::format("{:.3f}", step.broker_microseconds_per_message), cost("generator"),
      cost("writer"), cost("writes"), cost("key_index"), step.bottleneck());
}

/// From the fastest step that only sends, where batches are largest.
std::string projection_from(std::span<const Step> steps) {
  const Step& fastest = *std::ranges::max_element(steps, {}, [](const Step& step) {
    return step.trial == Trial::fan_out ? 0 : step.per_second;
  });
  if (fastest.trial == Trial::fan_out) return "";
  const Stage slowest = std::max(fastest.stage("writer"), fastest.stage("key_index"),
                                 [](const Stage& a, const Stage& b) {
                                   return a.microseconds_per_message < b.microseconds_per_message;
                                 });
  return fmt::format(
      "Projected, not measured: with cores and disk to spare, {} would cap sends at {:.1f} million "
      "a second.\n",
      slowest.title, 1 / slowest.microseconds_per_message);
}

}  // namespace

std::string to_table(std::span<const Step> steps) {
  std::string text =
      fmt::format(step_columns, "trial", "cores", "per second", "speed-up", "errors", "p99",
                  "broker", "generator", "writer", "writes", "index", "bottleneck");
  for (const Step& step : steps)
    text += row_of(step, *std::ranges::find(steps, step.trial, &Step::trial));
  text += R"(
From broker to index, each is µs per message, and the last three are serial. Writes count while
one is in flight, so they show what the disk can take only where they are the bottleneck.
)";
  text += projection_from(steps);
  if (std::ranges::any_of(steps, &Step::shares_cpus)) {
    text += "* The generator had to share the broker's CPUs; see --generator.\n";
  }
  return text;
}

std::string to_json(std::span<const Step> steps) {
  using nlohmann::ordered_json;
  ordered_json list = ordered_json::array();
  for (const Step& step : steps) {
    ordered_json& json = list.emplace_back(
        ordered_json{{"trial", name_of(step.trial)},
                     {"cores", step.cores},
                     {"shares_cpus", step.shares_cpus},
                     {"per_second", step.per_second},
                     {"bottleneck", step.bottleneck()},
                     {"writer_utilisation", rounded(step.stage("writes").utilisation)}});
    for (const Stage& stage : step.stages) {
      json["stages"][std::string(stage.key)] = {
          {"us_per_message", rounded(stage.microseconds_per_message)},
          {"utilisation", rounded(stage.utilisation)}};
    }
    json.update(ordered_json::parse(step.report));
    json["broker_cpu_us_per_message"] = rounded(step.broker_microseconds_per_message);
    json["generator_cpu_us_per_message"] =
        rounded(step.stage("generator").microseconds_per_message);
  }
  return ordered_json{{"steps", list}}.dump() + '\n';
}

}  // namespace ramjet::bench
