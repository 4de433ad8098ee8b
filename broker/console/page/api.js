// The broker's JSON interface. A member that the broker does not know is absent.

/**
 * @typedef {{bounds_us: number[], counts: number[]}} Histogram
 * @typedef {{total: number, page: number, page_size: number}} Page
 * @typedef {{kind: string, text: string}} Finding
 *
 * @typedef {{
 *   time_ms: number, started_ms: number, version: string, cluster: string, broker: string,
 *   id: number, address: string, is_master: boolean, trouble?: string,
 *   messages_in: number, bytes_in: number, messages_out: number, bytes_out: number,
 *   send_latency: Histogram, pull_latency: Histogram, sync_latency: Histogram,
 *   cores: {busy_us: number, connections: number}[], parked_pulls: number, sends_slowed: number,
 *   sends_overloaded: number, sends_failed: number, resident_bytes: number, topics: number,
 *   groups: number, log_bytes: number, disk_used_ratio?: number, oldest_message_ms?: number,
 *   pending_timers: number, open_transactions: number,
 *   replication: {role: string, replicas: number, lag_bytes: number},
 * }} Overview
 *
 * @typedef {{
 *   topic: string, system: boolean, read_queues: number, write_queues: number, readable: boolean,
 *   writable: boolean, messages: number, in_per_second: number, out_per_second: number,
 * }} Topic
 *
 * @typedef {{
 *   queue: number, min_offset: number, max_offset: number, last_store_time_ms?: number,
 * }} Queue
 *
 * @typedef {{
 *   group: string, clients: number, lag: number, lag_ms?: number, dead_letters: number,
 *   popped: boolean, findings: Finding[],
 * }} Group
 *
 * @typedef {Group & {system: boolean, out_per_second: number}} ListedGroup
 *
 * @typedef {{
 *   client_id: string, address: string, language: string, online_ms?: number, model: string,
 *   subscriptions: {topic: string, type: string, expression: string, error?: string}[],
 * }} Member
 *
 * @typedef {{
 *   topic: string, queue: number, min_offset: number, max_offset: number, offset?: number,
 *   lag: number, lag_ms?: number, in_flight: number, still_ms?: number, reader?: string,
 *   lock_holder?: string,
 * }} Progress
 *
 * @typedef {{
 *   topic: string, queue: number, offset: number, id?: string, offset_id: string, tag?: string,
 *   keys?: string, born_time_ms: number, store_time_ms: number, reconsume_times: number,
 *   properties: Record<string, string>, compression?: string, body_bytes: number, body?: string,
 *   body_base64?: string,
 * }} Message
 *
 * @typedef {{
 *   overview: Overview,
 *   topics: Page & {topics: Topic[]},
 *   topic: Page & Topic & {queues: Queue[], groups: string[]},
 *   groups: Page & {groups: ListedGroup[]},
 *   group: Page & Group & {members: Member[], queues: Progress[]},
 *   messages: {messages: Message[]},
 * }} Answers
 */

/** The broker has answered that the question is wrong, or is about something that it lacks. */
export class Refusal extends Error {}

/**
 * Throws a Refusal, or an Error that says why the broker gave no answer.
 * @template {keyof Answers} Path
 * @param {Path} path
 * @param {Record<string, string>} query
 * @param {AbortSignal} signal
 * @returns {Promise<Answers[Path]>}
 */
export async function get(path, query, signal) {
  const patience = AbortSignal.timeout(path === "overview" ? 5_000 : 30_000);
  let response, text;
  try {
    const url = `api/${path}?${new URLSearchParams(query)}`;
    response = await fetch(url, { signal: AbortSignal.any([signal, patience]) });
    text = await response.text();
  } catch {
    throw new Error(`The broker ${patience.aborted ? "is not answering" : "cannot be reached"}.`);
  }
  if (response.ok) return JSON.parse(text);
  const cause = text.trim().replace(/\.$/, "") || `status ${response.status}`;
  throw new (response.status < 500 ? Refusal : Error)(`The broker says: ${cause}.`);
}
