// What the overview has below its charts.

/** @import { Overview } from "./api.js" */
import { get } from "./api.js";
import { h } from "./dom.js";
import * as format from "./format.js";
import { briefGroupTable, noGroups } from "./groups.js";
import { noTopics, topicTable } from "./topics.js";
import { definitions, link, notice, panel } from "./widgets.js";

const mostRows = 5;

/** @param {Overview} broker */
export function facts(broker) {
  const { replication, time_ms: now, oldest_message_ms: oldest } = broker;
  const connections = broker.cores.reduce((sum, core) => sum + core.connections, 0);
  const hasReplication = replication.replicas > 0 || !broker.is_master;
  return definitions([
    ["Up", format.duration(now - broker.started_ms)],
    ["Connections", format.count(connections)],
    ["Parked pulls", format.count(broker.parked_pulls)],
    ["Memory", format.bytes(broker.resident_bytes)],
    ["Log", format.bytes(broker.log_bytes)],
    ["Disk used", format.percent(broker.disk_used_ratio)],
    ["Oldest message", format.duration(oldest && now - oldest)],
    ["Timers", format.count(broker.pending_timers)],
    ["Open transactions", format.count(broker.open_transactions)],
    ["Replicas", replication.replicas > 0 && format.count(replication.replicas)],
    ["Replication lag", hasReplication && format.bytes(replication.lag_bytes)],
    ["Sends slowed", broker.sends_slowed > 0 && format.count(broker.sends_slowed)],
    ["Sends overloaded", broker.sends_overloaded > 0 && format.count(broker.sends_overloaded)],
    ["Sends failed", broker.sends_failed > 0 && format.count(broker.sends_failed)],
  ]);
}

/**
 * @param {unknown} _
 * @param {AbortSignal} signal
 */
export async function overviewView(_, signal) {
  const [{ groups, total: groupCount }, { topics, total: topicCount }] = await Promise.all([
    get("groups", { sort: "lag" }, signal),
    get("topics", { sort: "rate" }, signal),
  ]);
  groups.sort((a, b) => Math.sign(b.findings.length) - Math.sign(a.findings.length));
  return h(
    "div",
    { class: "halves" },
    panel(
      "Groups to watch",
      groupCount ? briefGroupTable(groups.slice(0, mostRows)) : notice("No groups yet", noGroups),
      groupCount > 0 && link("groups", {}, `All ${format.count(groupCount)}`),
    ),
    panel(
      "Busiest topics",
      topicCount ? topicTable(topics.slice(0, mostRows)) : notice("No topics yet", noTopics),
      topicCount > 0 && link("topics", { sort: "rate" }, `All ${format.count(topicCount)}`),
    ),
  );
}
