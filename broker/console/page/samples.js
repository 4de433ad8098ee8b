// Turns the broker's running totals into rates and percentiles.

/** @import { Histogram, Overview } from "./api.js" */
/** @typedef {ReturnType<typeof between>} Sample */

const keptMs = 5 * 60_000;

/**
 * Of what was counted between two readings, taken to be spread evenly within each bucket. The last
 * bucket has no upper bound, and gives its lower one.
 * @param {Histogram} before
 * @param {Histogram} after
 * @param {number} fraction
 */
export function percentile(before, after, fraction) {
  const counts = after.counts.map((count, index) => count - before.counts[index]);
  let rank = fraction * counts.reduce((sum, count) => sum + count, 0);
  for (const [index, count] of counts.entries()) {
    if (count > 0 && rank <= count) {
      const low = after.bounds_us[index - 1] ?? 0;
      return low + ((after.bounds_us[index] ?? low) - low) * (rank / count);
    }
    rank -= count;
  }
  return undefined;
}

/**
 * @param {Overview} before
 * @param {Overview} after
 */
function between(before, after) {
  const seconds = (after.time_ms - before.time_ms) / 1000;
  /** @param {`${"messages" | "bytes"}_${"in" | "out"}`} total */
  const rate = (total) => Math.max(0, after[total] - before[total]) / seconds;
  /** @param {`${"send" | "pull" | "sync"}_latency`} name */
  const latency = (name) => [0.5, 0.99].map((part) => percentile(before[name], after[name], part));
  return {
    time: after.time_ms,
    messages: [rate("messages_in"), rate("messages_out")],
    bytes: [rate("bytes_in"), rate("bytes_out")],
    cores: after.cores.map((core, index) => {
      return Math.min(1, (core.busy_us - before.cores[index].busy_us) / 1e6 / seconds);
    }),
    send: latency("send_latency"),
    pull: latency("pull_latency"),
    sync: latency("sync_latency"),
  };
}

export class History {
  /** @type {Sample[]} */
  samples = [];
  /** @type {Overview | undefined} */
  latest;

  /** @param {Overview} reading */
  add(reading) {
    const { latest } = this;
    const now = reading.time_ms;
    this.samples = this.samples.filter(({ time }) => time < now && time >= now - keptMs);
    // A restart sets the totals back.
    if (latest?.started_ms === reading.started_ms && latest.time_ms < now) {
      this.samples.push(between(latest, reading));
    }
    this.latest = reading;
  }
}
