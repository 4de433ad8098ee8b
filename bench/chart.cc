#include "bench/chart.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

namespace ramjet::bench {
namespace {

constexpr double panel_width = 340;
constexpr double chart_height = 360;
// The plot's edges within a panel.
constexpr double plot_left = 84;
constexpr double plot_right = panel_width - 16;
constexpr double plot_top = 100;
constexpr double plot_bottom = chart_height - 56;

/// With more, the labels would run into each other.
constexpr std::size_t max_labelled_points = 4;
constexpr std::size_t max_core_labels = 10;

struct Panel {
  std::string_view title;
  std::string_view colour;
  double (*value_of)(const ScalingStep&);
  std::string (*label_of)(double);
  /// The axis reaches this at least.
  double least_top;
};

constexpr std::array<Panel, 3> panels{{
    {"Messages per second", "#0072b2",
     [](const ScalingStep& step) { return step.report.main_flow().per_second(); },
     [](double value) { return grouped(value); }, 5},
    {"Broker CPU per message, µs", "#d55e00",
     [](const ScalingStep& step) { return step.broker_microseconds_per_message(); },
     [](double value) { return value < 100 ? fmt::format("{:.3g}", value) : grouped(value); }, 0.1},
    {"Writer utilisation", "#009e73",
     [](const ScalingStep& step) { return 100 * step.writer_utilisation; },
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

std::string draw(const Panel& panel, std::span<const ScalingStep> steps) {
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

  const std::size_t cores_per_label = (steps.size() + max_core_labels - 1) / max_core_labels;
  std::string points;
  for (const ScalingStep& point : steps) {
    const double value = panel.value_of(point);
    const double x =
        std::lerp(plot_left, plot_right, (point.cores - 0.5) / static_cast<double>(steps.size()));
    const double y = y_of(value);
    points += fmt::format("{:.1f},{:.1f} ", x, y);
    svg += fmt::format("<circle cx='{:.1f}' cy='{:.1f}' r='3' fill='{}'/>\n", x, y, panel.colour);
    if (point.cores % cores_per_label == 0) {
      svg += text(x, plot_bottom + 18, centred, std::to_string(point.cores));
    }
    if (steps.size() <= max_labelled_points) svg += text(x, y - 10, centred, panel.label_of(value));
  }
  return svg + fmt::format("<polyline points='{}' fill='none' stroke='{}' stroke-width='2'/>\n",
                           points, panel.colour);
}

}  // namespace

std::string scaling_chart(std::span<const ScalingStep> steps, const Workload& workload) {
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
  double left = 0;
  for (const Panel& panel : panels) {
    svg += fmt::format("<g transform='translate({})'>\n{}</g>\n", left, draw(panel, steps));
    left += panel_width;
  }
  return svg + "</svg>\n";
}

}  // namespace ramjet::bench
