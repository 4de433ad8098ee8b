// The address says what is shown, as #/VIEW?QUERY. The query is the one that the broker is asked.

/** @typedef {Record<string, string>} Query */

export function current() {
  const [, view, query] = location.hash.match(/^#\/([^?]*)\??(.*)/) ?? [];
  return { view: view || "overview", query: Object.fromEntries(new URLSearchParams(query)) };
}

/**
 * @param {string} view
 * @param {Query} query Empty values are left out.
 */
export function href(view, query = {}) {
  const text = String(new URLSearchParams(Object.entries(query).filter(([, value]) => value)));
  return `#/${view}${text && "?"}${text}`;
}

/**
 * The present address with some values changed.
 * @param {Query} changes
 */
export function changed(changes) {
  const { view, query } = current();
  return href(view, { ...query, ...changes });
}
