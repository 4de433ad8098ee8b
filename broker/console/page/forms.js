// The name filter and the look-up form. Both write the address, and only a move to another address
// writes them, so that a refresh never disturbs typing.

/** @import { Query } from "./route.js" */
import { get } from "./api.js";
import { find, h, show } from "./dom.js";
import { poller } from "./poll.js";
import { changed, href } from "./route.js";

const typingMs = 120;

const filter = find("#filter", HTMLFormElement);
const name = find("[name=filter]", HTMLInputElement);
const system = find("[name=system]", HTMLInputElement);
const lookup = find("#lookup", HTMLFormElement);
const topic = find("[name=topic]", HTMLInputElement);
const by = find("#by", HTMLSelectElement);

function showChosenFields() {
  for (const fields of lookup.querySelectorAll("fieldset")) {
    fields.hidden = fields.disabled = fields.dataset.by !== by.value;
  }
  topic.required = by.value !== "id";
}

const suggestTopics = poller(0, async (signal) => {
  const query = { filter: topic.value.trim(), system: topic.value ? "1" : "0" };
  const list = await get("topics", query, signal).catch(() => undefined);
  const options = list?.topics.map((each) => h("option", { value: each.topic }));
  if (options) show(find("#topic-names", HTMLElement), options);
  return false;
});

/** @param {Query} query */
export function fillForms(query) {
  name.value = query.filter ?? "";
  system.checked = query.system === "1";
  for (const input of lookup.querySelectorAll("input")) input.value = query[input.name] ?? "";
  by.value = ["key", "id", "offset"].find((field) => query[field]) ?? "newest";
  showChosenFields();
}

/** @param {(delayMs?: number) => void} load Shows what the address now says. */
export function watchForms(load) {
  filter.addEventListener("submit", (event) => event.preventDefault());
  filter.addEventListener("input", () => {
    const query = { filter: name.value.trim(), system: system.checked ? "1" : "", page: "" };
    history.replaceState(null, "", changed(query));
    load(typingMs);
  });

  by.addEventListener("change", showChosenFields);
  for (const kind of ["focus", "input"])
    topic.addEventListener(kind, () => suggestTopics(typingMs));
  lookup.addEventListener("submit", (event) => {
    event.preventDefault();
    const fields = Array.from(new FormData(lookup), ([key, value]) => [key, `${value}`.trim()]);
    const address = href("messages", Object.fromEntries(fields));
    if (address === location.hash) load();
    else location.hash = address;
  });

  addEventListener("keydown", (event) => {
    const isTyping = event.target instanceof HTMLInputElement;
    if (event.key !== "/" || isTyping || (filter.hidden && lookup.hidden)) return;
    event.preventDefault();
    (filter.hidden ? topic : name).select();
  });
}
