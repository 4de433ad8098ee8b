// The list of topics, and one topic.

/** @import { Queue, Topic } from "./api.js" */
/** @import { Query } from "./route.js" */
/** @import { Column } from "./widgets.js" */
import { get } from "./api.js";
import { h } from "./dom.js";
import * as format from "./format.js";
import { badge, definitions, emptyList, link, notice, pager, panel, table } from "./widgets.js";

/** @param {Topic} topic */
function marks({ system, readable, writable }) {
  const limit = readable ? "read-only" : writable ? "write-only" : "closed";
  return [system && badge("system"), !(readable && writable) && badge(limit, "warning")];
}

/** @param {Topic} topic */
function queueCount({ read_queues: read, write_queues: write }) {
  return read === write ? format.count(read) : `${read} read, ${write} write`;
}

/** @type {Column<Topic>[]} */
const columns = [
  {
    title: "Topic",
    sort: "name",
    cell: (row) => [link("topic", { name: row.topic }, row.topic), ...marks(row)],
  },
  { title: "Queues", numeric: true, cell: queueCount },
  { title: "Stored", numeric: true, sort: "messages", cell: (row) => format.count(row.messages) },
  { title: "In", numeric: true, sort: "rate", cell: (row) => format.rate(row.in_per_second) },
  { title: "Out", numeric: true, cell: (row) => format.rate(row.out_per_second) },
];

export const noTopics = "Send a message, or run `ramjet topic create NAME`.";

/**
 * @param {Topic[]} topics
 * @param {string} [order]
 */
export const topicTable = (topics, order) => table(columns, topics, (row) => row.topic, order);

/**
 * @param {Query} query
 * @param {AbortSignal} signal
 */
export async function topicsView(query, signal) {
  const sort = query.sort ?? "name";
  const list = await get("topics", { ...query, sort }, signal);
  const rows = list.topics.length
    ? topicTable(list.topics, sort)
    : emptyList(query, list, "topic", noTopics);
  return panel("Topics", rows, pager(list));
}

/**
 * @param {string} topic
 * @returns {Column<Queue>[]}
 */
function queueColumns(topic) {
  /** @param {Queue} queue */
  const browse = ({ queue, min_offset, max_offset }) => {
    const from = (/** @type {number} */ offset) => ({
      topic,
      queue: `${queue}`,
      offset: `${offset}`,
    });
    const newest = from(Math.max(min_offset, max_offset - 32));
    return (
      max_offset > min_offset && [
        link("messages", from(min_offset), "oldest"),
        " · ",
        link("messages", newest, "newest"),
      ]
    );
  };
  return [
    { title: "Queue", numeric: true, cell: (row) => String(row.queue) },
    {
      title: "Stored",
      numeric: true,
      cell: (row) => format.count(row.max_offset - row.min_offset),
    },
    { title: "First offset", numeric: true, cell: (row) => format.offset(row.min_offset) },
    { title: "End offset", numeric: true, cell: (row) => format.offset(row.max_offset) },
    { title: "Last stored", numeric: true, cell: (row) => format.time(row.last_store_time_ms) },
    { title: "Messages", numeric: true, cell: browse },
  ];
}

/**
 * @param {Query} query
 * @param {AbortSignal} signal
 */
export async function topicView(query, signal) {
  const topic = await get("topic", query, signal);
  const groups = topic.groups.map((name) =>
    h("li", { "data-key": name }, link("group", { name }, name)),
  );
  return [
    h(
      "div",
      { class: "title" },
      h("h1", {}, topic.topic),
      marks(topic),
      link("messages", { topic: topic.topic }, "Newest messages"),
    ),
    definitions([
      ["Stored", format.count(topic.messages)],
      ["In", format.rate(topic.in_per_second)],
      ["Out", format.rate(topic.out_per_second)],
      ["Queues", queueCount(topic)],
    ]),
    panel(
      "Groups",
      groups.length ? h("ul", { class: "names" }, groups) : notice("No group reads this topic"),
    ),
    panel(
      "Queues",
      table(queueColumns(topic.topic), topic.queues, (row) => `${row.queue}`),
      pager(topic),
    ),
  ];
}
