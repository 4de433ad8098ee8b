// Shows the view that the address names, and keeps it and the broker's state fresh.

/** @import { Content } from "./dom.js" */
/** @import { Query } from "./route.js" */
import { get, Refusal } from "./api.js";
import { drawCharts } from "./charts.js";
import { find, h, show } from "./dom.js";
import * as format from "./format.js";
import { fillForms, watchForms } from "./forms.js";
import { groupsView, groupView } from "./groups.js";
import { messagesView } from "./messages.js";
import { facts, overviewView } from "./overview.js";
import { poller } from "./poll.js";
import { current } from "./route.js";
import { History } from "./samples.js";
import { topicsView, topicView } from "./topics.js";
import { badge, link, notice } from "./widgets.js";

/** @type {Map<string, {tab: string, render: (query: Query, signal: AbortSignal) => Promise<Content>}>} */
const views = new Map([
  ["overview", { tab: "overview", render: overviewView }],
  ["topics", { tab: "topics", render: topicsView }],
  ["topic", { tab: "topics", render: topicView }],
  ["groups", { tab: "groups", render: groupsView }],
  ["group", { tab: "groups", render: groupView }],
  ["messages", { tab: "messages", render: messagesView }],
]);

const main = find("main", HTMLElement);
const stage = find("#view", HTMLElement);
const readings = new History();

/** Why the broker's totals, and why the view, are out of date. */
const outages = { totals: "", view: "" };
/** What the stage shows. */
const shown = { view: "", address: /** @type {string | undefined} */ (undefined) };

/** @param {unknown} error */
const causeOf = (error) => (error instanceof Error ? error.message : String(error));

function showState() {
  const { latest } = readings;
  const outage = outages.totals || outages.view;
  const since = outages.totals && latest ? ` Last heard at ${format.clock(latest.time_ms)}.` : "";
  const trouble = latest?.trouble ? `The broker reports: ${latest.trouble}` : "";
  show(
    find("#banner", HTMLElement),
    outage ? `${outage}${since} This page keeps trying.` : trouble,
  );
  main.classList.toggle("stale", outage !== "");

  const state = outage ? "offline" : trouble ? "trouble" : latest ? "live" : "connecting";
  const role = latest?.replication.role.replaceAll("_", " ");
  show(find("#identity", HTMLElement), [
    latest && h("b", {}, latest.broker),
    latest && h("span", {}, [latest.cluster, role, latest.address, latest.version].join(" · ")),
    badge(state, outage || trouble ? "bad" : latest ? "good" : "plain"),
  ]);
  const { view, query } = current();
  const title = [
    (outage || trouble) && `(${state})`,
    query.name ?? view,
    "·",
    latest?.broker ?? "Ramjet",
  ];
  document.title = h("span", {}, title.join(" ")).textContent;
}

function showTotals() {
  if (current().view !== "overview") return;
  show(find("#facts", HTMLElement), readings.latest && facts(readings.latest));
  drawCharts(readings);
}

const watchTotals = poller(1000, async (signal) => {
  try {
    readings.add(await get("overview", {}, signal));
    outages.totals = "";
  } catch (error) {
    outages.totals = causeOf(error);
  }
  showTotals();
  showState();
  return true;
});

const watchView = poller(2000, async (signal) => {
  const { view, query } = current();
  const { tab = "overview", render } = views.get(view) ?? {};
  const isRefresh = shown.address === location.hash;
  const wayOut = link(tab, {}, `Go to ${tab === "overview" ? "the overview" : tab}`);
  let content;
  let outage = "";
  try {
    content = render ? await render(query, signal) : notice("There is no such page", wayOut);
  } catch (error) {
    if (error instanceof Refusal) content = notice("Nothing to show", error.message, wayOut);
    else outage = causeOf(error);
  }
  if (signal.aborted) return false;

  // A selection would hold on to the text of the address before.
  if (!isRefresh && stage.contains(getSelection()?.anchorNode ?? null)) getSelection()?.empty();
  if (!(outage && isRefresh)) show(stage, content ?? notice("Waiting for the broker"));
  shown.address = location.hash;
  stage.ariaBusy = "false";
  outages.view = outage;
  showState();
  // A look-up's result holds still.
  return view !== "messages" || outage !== "";
});

/** @param {number} [delayMs] */
function load(delayMs) {
  stage.ariaBusy = "true";
  watchView(delayMs);
}

function navigate() {
  const { view, query } = current();
  for (const tab of document.querySelectorAll("header a")) {
    tab.ariaCurrent = tab.getAttribute("href") === `#/${views.get(view)?.tab}` ? "page" : null;
  }
  for (const part of main.querySelectorAll("[data-views]")) {
    part.toggleAttribute("hidden", !part.matches(`[data-views~="${CSS.escape(view)}"]`));
  }
  if (view !== shown.view) {
    if (main.contains(document.activeElement)) main.focus({ preventScroll: true });
    stage.replaceChildren(h("p", { class: "loading" }, "Loading…"));
    Object.assign(shown, { view, address: undefined });
  }
  fillForms(query);
  showTotals();
  load();
}

addEventListener("hashchange", navigate);
watchForms(load);
navigate();
watchTotals();
