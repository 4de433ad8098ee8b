// The overview's live charts.

/** @import { History, Sample } from "./samples.js" */
import { find, h, show } from "./dom.js";
import * as format from "./format.js";
import { keptMs } from "./samples.js";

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

/** @param {Subject} subject */
function card({ key, title, names, unit, top }) {
  const legend = h("ul", { class: "legend" });
  const canvas = h("canvas", { role: "img", "aria-label": `${title} over time` });
  const caption = h("figcaption", {}, h("h2", {}, title), legend);
  find("#charts", HTMLElement).append(
    h("figure", { class: "card", "aria-label": title }, caption, h("div", {}, canvas)),
  );

  /** @type {import("chart.js").Chart<"line", {x: number, y: number}[]>} */
  const chart = new Chart(canvas, { type: "line", data: { datasets: [] } });

  return (/** @type {Sample[]} */ samples, /** @type {number} */ now) => {
    const latest = samples.at(-1)?.[key];
    const labels = names ?? latest?.map((_, index) => `core ${index}`) ?? [];
    show(
      legend,
      labels.map((label, index) => {
        const value = h("b", {}, unit(latest?.[index]));
        return h("li", { class: `line-${index % colours}` }, `${label} `, value);
      }),
    );

    const span = Math.max(60_000, now - (samples[0]?.time ?? now));
    const stepSize = span > keptMs / 2 ? 120_000 : span > keptMs / 4 ? 60_000 : 30_000;
    const ticks = { color: themed("muted"), font: { family: themed("font"), size: 11 } };
    const grid = { color: themed("rule"), drawBorder: false, tickColor: "transparent" };
    chart.options = {
      animation: false,
      maintainAspectRatio: false,
      parsing: false,
      spanGaps: longestJoinedMs,
      interaction: { mode: "index", intersect: false },
      elements: {
        line: { borderWidth: 1.75, borderJoinStyle: "round" },
        point: { radius: 0.9, borderWidth: 0 },
      },
      scales: {
        x: {
          type: "linear",
          min: now - span,
          max: now,
          grid,
          ticks: {
            ...ticks,
            stepSize,
            includeBounds: false,
            maxRotation: 0,
            align: "inner",
            callback: (ms) => format.clock(+ms),
          },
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
          filter: (item) => !Number.isNaN(item.parsed.y),
          itemSort: (a, b) => b.parsed.y - a.parsed.y,
          callbacks: {
            title: (items) => format.clock(items[0]?.parsed.x),
            label: (item) => ` ${item.dataset.label} ${unit(item.parsed.y)}`,
          },
        },
      },
    };
    // Chart.js knows a line by its object, so those are kept.
    chart.data.datasets = labels.map((label, index) => {
      const colour = themed(`line-${index % colours}`);
      const data = samples.map((sample) => ({ x: sample.time, y: sample[key][index] ?? NaN }));
      const line = { label, data, borderColor: colour, backgroundColor: colour };
      return Object.assign(chart.data.datasets[index] ?? {}, line);
    });
    chart.update();
  };
}

const cards = subjects.map(card);

/** @param {History} history */
export function drawCharts({ samples, latest }) {
  for (const draw of cards) draw(samples, latest?.time_ms ?? Date.now());
}
