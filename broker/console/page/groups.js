// The list of consumer groups, and one group with its diagnoses.

/** @import { Finding, Group, ListedGroup, Member, Progress } from "./api.js" */
/** @import { Query } from "./route.js" */
/** @import { Column } from "./widgets.js" */
import { get } from "./api.js";
import { h } from "./dom.js";
import * as format from "./format.js";
import {
  badge,
  definitions,
  emptyList,
  link,
  notice,
  pager,
  panel,
  prose,
  table,
} from "./widgets.js";

/** The other kinds mean that messages are not being consumed as they should be. */
const warnings = ["far_behind", "dead_letters", "lock_of_absent_client", "consume_disabled"];

/** @param {Finding} finding */
function kindBadge({ kind }) {
  return badge(kind.replaceAll("_", " "), warnings.includes(kind) ? "warning" : "bad");
}

/** @param {Group} group */
function health({ findings, clients, popped }) {
  const fine = clients || popped ? badge("ok", "good") : badge("idle");
  return h("span", { class: "badges" }, findings.length ? findings.map(kindBadge) : fine);
}

/** @param {Group} group */
function deadLetters({ group, dead_letters }) {
  return dead_letters
    ? link("messages", { topic: `%DLQ%${group}` }, format.count(dead_letters))
    : "0";
}

/** @param {{lag: number, lag_ms?: number}} reader */
const behind = ({ lag, lag_ms }) => format.duration(lag ? lag_ms : undefined);

/** @type {Column<ListedGroup>[]} */
const briefColumns = [
  {
    title: "Group",
    sort: "name",
    cell: (row) => [link("group", { name: row.group }, row.group), row.system && badge("system")],
  },
  { title: "Diagnosis", cell: health },
  { title: "Lag", numeric: true, sort: "lag", cell: (row) => format.count(row.lag) },
  { title: "Behind", numeric: true, cell: behind },
];

/** @type {Column<ListedGroup>[]} */
const columns = [
  ...briefColumns,
  { title: "Out", numeric: true, cell: (row) => format.rate(row.out_per_second) },
  { title: "Clients", numeric: true, cell: (row) => format.count(row.clients) },
  { title: "Dead letters", numeric: true, cell: deadLetters },
];

export const noGroups =
  "One appears when its first consumer connects, or with `ramjet group create NAME`.";

/** @param {ListedGroup[]} groups */
export const briefGroupTable = (groups) => table(briefColumns, groups, (row) => row.group);

/**
 * @param {Query} query
 * @param {AbortSignal} signal
 */
export async function groupsView(query, signal) {
  const sort = query.sort ?? "lag";
  const list = await get("groups", { ...query, sort }, signal);
  const rows = list.groups.length
    ? table(columns, list.groups, (row) => row.group, sort)
    : emptyList(query, list, "group", noGroups);
  return panel("Groups", rows, pager(list));
}

/** @param {Member} member */
function subscriptions(member) {
  return member.subscriptions.map(({ topic, type, expression, error }) => {
    const marks = [type !== "TAG" && badge(type), error !== undefined && badge(error, "bad")];
    return h(
      "div",
      {},
      link("topic", { name: topic }, topic),
      " ",
      h("code", {}, expression),
      marks,
    );
  });
}

/** @type {Column<Member>[]} */
const memberColumns = [
  {
    title: "Client",
    cell: (row) => [row.client_id, row.model === "broadcasting" && badge(row.model)],
  },
  { title: "Address", cell: (row) => row.address },
  { title: "Language", cell: (row) => row.language },
  { title: "Subscriptions", cell: subscriptions },
  { title: "Online", numeric: true, cell: (row) => format.duration(row.online_ms) },
];

/** @param {Progress} progress */
function position({ topic, queue, offset, max_offset }) {
  if (offset === undefined || offset >= max_offset) return format.offset(offset);
  return link("messages", { topic, queue: `${queue}`, offset: `${offset}` }, format.offset(offset));
}

/** @param {Progress} progress */
function reader({ reader, lock_holder }) {
  const lock =
    lock_holder === reader ? badge("locked") : badge(`locked by ${lock_holder}`, "warning");
  return [reader ?? format.unknown, lock_holder !== undefined && lock];
}

/** @type {Column<Progress>[]} */
const queueColumns = [
  { title: "Topic", cell: (row) => link("topic", { name: row.topic }, row.topic) },
  { title: "Queue", numeric: true, cell: (row) => String(row.queue) },
  { title: "Lag", numeric: true, cell: (row) => format.count(row.lag) },
  { title: "Behind", numeric: true, cell: behind },
  { title: "In flight", numeric: true, cell: (row) => format.count(row.in_flight) },
  { title: "Offset", numeric: true, cell: position },
  { title: "End offset", numeric: true, cell: (row) => format.offset(row.max_offset) },
  { title: "Still for", numeric: true, cell: (row) => format.duration(row.still_ms) },
  { title: "Reader", cell: reader },
];

/**
 * @param {Query} query
 * @param {AbortSignal} signal
 */
export async function groupView(query, signal) {
  const group = await get("group", query, signal);
  const { findings, members, queues } = group;
  const diagnoses = findings.map((finding) => {
    return h("li", { "data-key": finding.kind }, kindBadge(finding), prose(finding.text));
  });
  const memberTable = table(memberColumns, members, (row) => row.address);
  const noMembers = group.popped
    ? notice("Its consumers pop", "Those behind a proxy do not register with the broker.")
    : notice("Nobody is online");
  const queueTable = table(queueColumns, queues, (row) => `${row.topic} ${row.queue}`);
  return [
    h("div", { class: "title" }, h("h1", {}, group.group), !findings.length && health(group)),
    definitions([
      ["Lag", format.count(group.lag)],
      ["Behind", behind(group)],
      ["Clients", format.count(group.clients)],
      ["Dead letters", deadLetters(group)],
    ]),
    findings.length > 0 && panel("Diagnosis", h("ul", { class: "findings" }, diagnoses)),
    panel(
      "Members",
      members.length ? memberTable : noMembers,
      group.clients > members.length && `the first ${members.length}`,
    ),
    panel(
      "Queues",
      group.total ? queueTable : notice("The group has read nothing here yet"),
      pager(group),
    ),
  ];
}
