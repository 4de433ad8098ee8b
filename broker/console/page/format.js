// Numbers and times for people.

const grouped = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const brief = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });

export const unknown = "–";

/**
 * Makes a format that says so when there is no value.
 * @param {(value: number) => string} format
 * @returns {(value?: number) => string}
 */
const optional = (format) => (value) => (value === undefined ? unknown : format(value));

/**
 * @param {number} step
 * @param {string[]} units Each is `step` times the one before.
 */
function scaled(step, units) {
  return optional((value) => {
    let unit = 0;
    for (; value >= 999.5 && unit < units.length - 1; unit++) value /= step;
    return brief.format(value) + units[unit];
  });
}

export const count = optional(grouped.format);
/** Without separators, so that it can be pasted into a command. */
export const offset = optional(String);
export const percent = optional((ratio) => `${Math.round(ratio * 100)}%`);
export const rate = scaled(1000, ["/s", "k/s", "M/s"]);
export const byteRate = scaled(1000, [" B/s", " kB/s", " MB/s", " GB/s"]);
export const bytes = scaled(1024, [" B", " KiB", " MiB", " GiB", " TiB"]);
export const microseconds = scaled(1000, [" µs", " ms", " s"]);

/** @param {number} value */
const two = (value) => String(value).padStart(2, "0");

export const duration = optional((ms) => {
  const seconds = Math.floor(ms / 1000);
  const minutes = Math.floor(seconds / 60);
  const hours = Math.floor(minutes / 60);
  if (seconds < 1) return `${Math.max(ms, 0)}ms`;
  if (minutes < 1) return `${seconds}s`;
  if (hours < 1) return `${minutes}m ${two(seconds % 60)}s`;
  if (hours < 24) return `${hours}h ${two(minutes % 60)}m`;
  return `${Math.floor(hours / 24)}d ${two(hours % 24)}h`;
});

/** In the browser's time zone, as is `clock`. */
export const time = optional((ms) => {
  const local = new Date(ms - new Date(ms).getTimezoneOffset() * 60_000);
  // A producer can claim any time of birth, also one that no calendar has.
  return local.toJSON()?.replace("T", " ").replace("Z", "") ?? String(ms);
});

export const clock = optional((ms) => time(ms).slice(11, 19));

/**
 * Offsets, bytes in hex and bytes in ASCII, as `hexdump -C` has them.
 * @param {string} data One character for each byte.
 */
export function hexDump(data) {
  const lines = (data.match(/.{1,16}/gs) ?? []).map((line, index) => {
    const start = (index * 16).toString(16).padStart(4, "0");
    const hex = Array.from(line, (byte) => byte.charCodeAt(0).toString(16).padStart(2, "0"));
    return `${start}  ${hex.join(" ").padEnd(47)}  ${line.replace(/[^ -~]/g, ".")}`;
  });
  return lines.join("\n");
}
