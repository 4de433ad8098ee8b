// The overview's live charts.

/** @import { History, Sample } from "./samples.js" */
import { find, h, show } from "./dom.js";
import * as format from "./format.js";

const { Chart } = /** @type {typeof window & typeof import("chart.js")} */ (window);

/**
 * @typedef {object} Subject
 * @property {Exclude<keyof Sample, "time">} key
 * @property {string} title
 * @property {string[]} [names] Of the lines. Without them, they are numbered.
 * @property {(value?: number) => string} unit
 * @property {number} top The least that the axis reaches.
 */

const flow = { names: ["in", "out"] };
const latency = { names: ["median", "p99"], unit: format.microseconds, top: 100 };

/** @type {Subject[]} */
const subjects = [
  { key: "messages", title: "Messages", ...flow, unit: format.rate, top: 10 },
  { key: "bytes", title: "Bytes", ...flow, unit: format.byteRate, top: 1000 },
  { key: "cores", title: "Cores busy", unit: format.percent, top: 1 },
  { key: "send", title: "Send latency", ...latency },
  { key: "pull", title: "Pull latency", ...latency },
  { key: "sync", title: "Disk sync latency", ...latency },
];

const colours = 6; // --line-0 and so on, in console.css
const longestJoinedMs = 5000;

/** @param {string} name */
const themed = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`);

/** @type {(a: {parsed: {y: number}}, b: typeof a) => number} */
const highestFirst = (a, b) => b.parsed.y - a.parsed.y;

/**
 * Round times, a few of which fit the axis.
 * @param {number} from
 * @param {number} to
 */
function timeTicks(from, to) {
  const step = [20_000, 30_000, 60_000].find((each) => to - from <= 3 * each) ?? 120_000;
  const first = Math.ceil(from / step) * step;
  const length = Math.floor((to - first) / step) + 1;
  return Array.from({ length }, (_, index) => ({ value: first + index * step }));
}

/**
 * @param {Subject} subject
 * @param {number} from
 * @param {number} to
 * @returns {import("chart.js").ChartOptions<"line">}
 */
function options({ unit, top }, from, to) {
  const ticks = { color: themed("muted"), font: { family: themed("font"), size: 11 } };
  const grid = { color: themed("rule"), drawBorder: false, tickColor: "transparent" };
  return {
    animation: false,
    maintainAspectRatio: false,
    parsing: false,
    spanGaps: longestJoinedMs,
    datasets: { line: { clip: 4 } },
    interaction: { mode: "index", intersect: false },
    elements: {
      line: { borderWidth: 1.75, borderJoinStyle: "round" },
      point: { radius: 0.9, borderWidth: 0 },
    },
    scales: {
      x: {
        type: "linear",
        min: from,
        max: to,
        grid,
        afterBuildTicks: (axis) => (axis.ticks = timeTicks(from, to)),
        afterFit: (axis) => (axis.paddingRight = 24),
        ticks: { ...ticks, maxRotation: 0, callback: (ms) => format.clock(+ms) },
      },
      y: {
        min: 0,
        suggestedMax: top,
        grid,
        afterFit: (axis) => (axis.width = 68),
        ticks: { ...ticks, maxTicksLimit: 5, callback: (value) => (value ? unit(+value) : "0") },
      },
    },
    plugins: {
      legend: { display: false },
      tooltip: {
        filter: (item, _, items) => [...items].sort(highestFirst).indexOf(item) < colours,
        itemSort: highestFirst,
        callbacks: {
          title: (items) => format.clock(items[0]?.parsed.x),
          label: (item) => ` ${item.dataset.label} ${unit(item.parsed.y)}`,
        },
      },
    },
  };
}

/** @param {Subject} subject */
function card(subject) {
  const { key, title, names, unit } = subject;
  const legend = h("ul", { class: "legend" });
  const canvas = h("canvas", { role: "img", "aria-label": `${title} over time` });
  const caption = h("figcaption", {}, h("h2", {}, title), legend);
  find("#charts", HTMLElement).append(
    h("figure", { class: "card", "aria-label": title }, caption, h("div", {}, canvas)),
  );

  /** @type {import("chart.js").Chart<"line", {x: number, y: number}[]>} */
  const chart = new Chart(canvas, { type: "line", data: { datasets: [] } });

  return (/** @type {Sample[]} */ samples, /** @type {number} */ now) => {
    const labels = names ?? samples.at(-1)?.[key].map((_, index) => `#${index}`) ?? [];
    // Chart.js knows a line by its object, so those are kept.
    chart.data.datasets = labels.map((label, index) => {
      const colour = themed(`line-${index % colours}`);
      const data = samples.flatMap(({ time: x, [key]: { [index]: y } }) =>
        y === undefined ? [] : { x, y },
      );
      const line = { label, data, borderColor: colour, backgroundColor: colour };
      return Object.assign(chart.data.datasets[index] ?? {}, line);
    });
    const entries = chart.data.datasets.map(({ label, data }, index) => {
      const last = data.at(-1);
      const value = last && now - last.x <= longestJoinedMs ? last.y : undefined;
      return h("li", { class: `line-${index % colours}` }, `${label} `, h("b", {}, unit(value)));
    });
    show(legend, entries);
    chart.options = options(subject, Math.min(now - 60_000, samples[0]?.time ?? now), now);
    chart.update();
  };
}

const cards = subjects.map(card);

/** @param {History} history */
export function drawCharts({ samples, latest }) {
  for (const draw of cards) draw(samples, latest?.time_ms ?? Date.now());
}
