#include "bench/scaling/chart.h"

#include <fmt/core.h>
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <utility>
#include <vector>

#include "bench/figures.h"

namespace ramjet::bench {
namespace {

constexpr double panel_width = 340;
constexpr double chart_height = 380;
// The plot's edges within a panel.
constexpr double plot_left = 84;
constexpr double plot_right = panel_width - 16;
constexpr double plot_top = 120;
constexpr double plot_bottom = chart_height - 56;

/// By trial. They stay apart for colour-blind readers.
constexpr std::array<std::string_view, trial_names.size()> colours{"#0072b2", "#d55e00", "#009e73",
                                                                   "#cc79a7"};

struct Panel {
  std::string_view title;
  double (*value_of)(const Step&);
  std::string (*label_of)(double);
  /// The axis reaches this at least.
  double least_top;
};

constexpr std::array<Panel, 3> panels{{
    {"Messages per second", [](const Step& step) { return step.per_second; },
     [](double value) { return grouped(value); }, 5},
    {"Broker CPU per message, µs",
     [](const Step& step) { return step.broker_microseconds_per_message; },
     [](double value) { return value < 100 ? fmt::format("{:.3g}", value) : grouped(value); }, 0.1},
    {"Time in the log's writes",
     [](const Step& step) { return 100 * step.stage("writes").utilisation; },
     [](double value) { return fmt::format("{:.0f}%", value); }, 100},
}};

/// The least of 1, 2 or 5 times a power of ten that reaches `top` in five steps.
double grid_step(double top) {
  const double power = std::pow(10, std::floor(std::log10(top / 5)));
  for (const double factor : {1, 2, 5}) {
    if (5 * factor * power >= top) return factor * power;
  }
  return 10 * power;
}

/// `words` are our own, and need no escaping.
std::string text(double x, double y, std::string_view style, std::string_view words) {
  return fmt::format("<text x='{:.1f}' y='{:.1f}' {}>{}</text>\n", x, y, style, words);
}

std::string draw(const Panel& panel, std::span<const Step> steps) {
  std::vector<double> values(steps.size());
  std::ranges::transform(steps, values.begin(), panel.value_of);
  const double highest = std::max(std::ranges::max(values), panel.least_top);
  const double step = grid_step(highest);
  const int lines = static_cast<int>(std::ceil(highest / step));
  const auto y_of = [&](double value) {
    return std::lerp(plot_bottom, plot_top, value / (lines * step));
  };

  constexpr std::string_view centred = "text-anchor='middle'";
  std::string svg =
      text(plot_left, plot_top - 26, "font-size='14' font-weight='bold'", panel.title);
  svg += text((plot_left + plot_right) / 2, plot_bottom + 40, centred, "broker cores");
  for (int line = 0; line <= lines; ++line) {
    const double y = y_of(line * step);
    svg += fmt::format("<path d='M{} {:.1f}H{}' stroke='{}'/>\n", plot_left, y, plot_right,
                       line == 0 ? "#555" : "#e2e2e2");
    svg += text(plot_left - 8, y + 4, "text-anchor='end'", panel.label_of(line * step));
  }

  // Each doubling takes the same width, with half of that to spare at both ends.
  const double doublings = std::log2(std::ranges::max(steps, {}, &Step::cores).cores);
  std::array<std::string, trial_names.size()> lines_by_trial;
  for (const Step& point : steps) {
    const auto trial = static_cast<std::size_t>(point.trial);
    const double x =
        std::lerp(plot_left, plot_right, (std::log2(point.cores) + 0.5) / (doublings + 1));
    const double y = y_of(panel.value_of(point));
    lines_by_trial[trial] += fmt::format("{:.1f},{:.1f} ", x, y);
    svg += fmt::format("<circle cx='{:.1f}' cy='{:.1f}' r='3.5' stroke='{}' fill='{}'/>\n", x, y,
                       colours[trial], point.shares_cpus ? "white" : colours[trial]);
    if (point.trial == steps.front().trial && std::has_single_bit(point.cores)) {
      svg += text(x, plot_bottom + 18, centred, std::to_string(point.cores));
    }
  }
  for (std::size_t trial = 0; trial < lines_by_trial.size(); ++trial) {
    svg += fmt::format("<polyline points='{}' fill='none' stroke='{}' stroke-width='2'/>\n",
                       lines_by_trial[trial], colours[trial]);
  }
  return svg;
}

std::string legend_of(std::span<const Step> steps) {
  std::string svg;
  double left = 16;
  for (const Step& step : steps) {
    if (step.cores != 1) continue;
    const std::string_view colour = colours[static_cast<std::size_t>(step.trial)];
    svg += text(std::exchange(left, left + 90), 58,
                fmt::format("font-weight='bold' fill='{}'", colour), name_of(step.trial));
  }
  if (std::ranges::none_of(steps, &Step::shares_cpus)) return svg;
  return svg + text(left, 58, "", "Hollow: the generator shared the broker's CPUs");
}

}  // namespace

std::string scaling_chart(std::span<const Step> steps, const Workload& workload) {
  std::string svg = fmt::format(
      "<svg xmlns='http://www.w3.org/2000/svg' width='{0}' height='{1}' viewBox='0 0 {0} {1}' "
      "font-family='sans-serif' font-size='12' fill='#222'>\n"
      "<rect width='100%' height='100%' fill='white'/>\n",
      panels.size() * panel_width, chart_height);
  svg += text(16, 32, "font-size='16'",
              fmt::format("Ramjet: {}-byte messages, {} to a request; {} connections with {} "
                          "requests in flight on each; {} queues",
                          grouped(workload.size), workload.batch, workload.connections,
                          workload.window, workload.queues));
  svg += legend_of(steps);
  double left = 0;
  for (const Panel& panel : panels) {
    svg += fmt::format("<g transform='translate({})'>\n{}</g>\n", left, draw(panel, steps));
    left += panel_width;
  }
  return svg + "</svg>\n";
}

}  // namespace ramjet::bench
