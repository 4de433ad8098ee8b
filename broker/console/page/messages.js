// The messages that a look-up has found.

/** @import { Message } from "./api.js" */
/** @import { Query } from "./route.js" */
import { get } from "./api.js";
import { h } from "./dom.js";
import * as format from "./format.js";
import { changed } from "./route.js";
import { badge, definitions, link, notice, panel } from "./widgets.js";

const mostFound = 32;
const mostBodyBytes = 16 * 1024;

/** @param {Message} message */
function body({ body, body_base64 = "", body_bytes }) {
  const isCut = body_bytes > mostBodyBytes;
  return [
    body_bytes > 0 && h("pre", {}, body ?? format.hexDump(atob(body_base64))),
    isCut && h("p", {}, `The first ${format.bytes(mostBodyBytes)} of ${format.bytes(body_bytes)}.`),
  ];
}

/**
 * @param {Message} message
 * @param {boolean} isOpen
 */
function entry(message, isOpen) {
  const { topic, queue, offset, id, offset_id, tag, keys, compression } = message;
  const summary = h(
    "summary",
    {},
    h("span", {}, format.time(message.store_time_ms)),
    h("span", {}, `queue ${queue}, offset ${offset}`),
    h("span", {}, tag !== undefined && badge(tag), keys),
    h("code", {}, message.body?.slice(0, 200) ?? `binary, ${format.bytes(message.body_bytes)}`),
  );
  const facts = definitions(
    [
      ["Topic", link("topic", { name: topic }, topic)],
      ["Id", id && link("messages", { topic, id }, id)],
      ["Offset id", link("messages", { id: offset_id }, offset_id)],
      ["Born", format.time(message.born_time_ms)],
      ["Retries", format.count(message.reconsume_times)],
      [
        "Body",
        [
          format.bytes(message.body_bytes),
          compression !== undefined && badge(`still compressed with ${compression}`),
        ],
      ],
    ],
    "pairs",
  );
  const properties = definitions(
    Object.entries(message.properties).map(([name, value]) => [name, [value]]),
    "pairs",
  );
  const inside = h("div", {}, facts, properties, body(message));
  return h("details", { "data-key": offset_id, open: isOpen && "" }, summary, inside);
}

/** @param {Query} query */
function nothingFound({ key, id, queue, offset }) {
  const expiry = "Retention may have removed it, or another broker may have it.";
  if (key) return notice(`No message has the key “${key}”`, "A key must match in full.", expiry);
  if (id) return notice(`No message has the id “${id}”`, expiry);
  if (offset) return notice(`Queue ${queue} has nothing from offset ${offset} on`);
  return notice("This topic holds no messages");
}

/**
 * Links to the queue's neighbouring messages.
 * @param {number} from
 * @param {Message[]} found
 */
function steps(from, found) {
  const next = (found.at(-1)?.offset ?? -1) + 1;
  const earlier = from > 0 && changed({ offset: `${Math.max(0, from - mostFound)}` });
  const later = next > 0 && changed({ offset: `${next}` });
  const links = [h("a", { href: earlier }, "Earlier"), h("a", { href: later }, "Later")];
  return h("nav", { class: "pager", "aria-label": "Pages" }, links);
}

/**
 * @param {Query} query
 * @param {AbortSignal} signal
 */
export async function messagesView(query, signal) {
  if (!query.topic && !query.id) {
    const advice = "Name a topic to see its newest messages, or to search it by key, id or offset.";
    const aside =
      "The broker's offset id needs no topic. A group's dead letters are in %DLQ%GROUP.";
    return panel("Messages", notice("Look up a message", advice, aside));
  }
  const { messages } = await get("messages", query, signal);
  const entries = messages.map((message) => entry(message, messages.length === 1));
  const tally =
    messages.length < mostFound
      ? `${messages.length} found`
      : `${mostFound}, the most that a look-up gives`;
  const aside = query.offset ? steps(Number(query.offset), messages) : tally;
  return panel("Messages", entries.length ? entries : nothingFound(query), aside);
}
