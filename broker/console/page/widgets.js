// The pieces that views are made of.

/** @import { Page } from "./api.js" */
/** @import { Content } from "./dom.js" */
/** @import { Query } from "./route.js" */
import { h } from "./dom.js";
import * as format from "./format.js";
import { changed, href } from "./route.js";

/**
 * @param {string} view
 * @param {Query} query
 * @param {string} text
 */
export const link = (view, query, text) => h("a", { href: href(view, query) }, text);

/**
 * @param {string} text
 * @param {"plain" | "good" | "warning" | "bad"} tone
 */
export const badge = (text, tone = "plain") => h("span", { class: `badge ${tone}` }, text);

/**
 * Prose in which backticks mark Ramjet's commands.
 * @param {string} text
 */
export function prose(text) {
  const pieces = text.split(/`(ramjet [^`]*)`/);
  return h("p", {}, ...pieces.map((piece, index) => (index % 2 ? h("code", {}, piece) : piece)));
}

/**
 * Stands where there is nothing to show.
 * @param {string} title
 * @param {Content[]} advice
 */
export function notice(title, ...advice) {
  const lines = advice.map((line) => (typeof line === "string" ? prose(line) : line));
  return h("div", { class: "notice", "data-key": title }, h("strong", {}, title), ...lines);
}

/**
 * @param {string} title
 * @param {Content} content
 * @param {Content} [aside] Goes beside the title.
 */
export function panel(title, content, aside) {
  const head = h("div", { class: "head" }, h("h2", {}, title), aside);
  return h("section", { class: "card", "aria-label": title, "data-key": title }, head, content);
}

/** @param {[string, Content][]} pairs Those without content are left out. */
export function definitions(pairs, style = "tiles") {
  const entries = pairs.map(([name, value]) => {
    return value ? h("div", { "data-key": name }, h("dt", {}, name), h("dd", {}, value)) : false;
  });
  return h("dl", { class: style }, entries);
}

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Row) => Content} cell
 * @property {boolean} [numeric]
 * @property {string} [sort] The broker's name for the order by this column.
 */

/**
 * @template Row
 * @param {Column<Row>[]} columns
 * @param {Row[]} rows
 * @param {(row: Row) => string} key
 * @param {string} [order] The present one, if the reader may choose another.
 */
export function table(columns, rows, key, order) {
  const headings = columns.map(({ title, numeric, sort }) => {
    const direction = order && sort === order && (numeric ? "descending" : "ascending");
    const label = order && sort ? h("a", { href: changed({ sort, page: "" }) }, title) : title;
    return h("th", { class: numeric && "number", "aria-sort": direction || false }, label);
  });
  const lines = rows.map((row) => {
    const cells = columns.map(({ cell, numeric }) =>
      h("td", { class: numeric && "number" }, cell(row)),
    );
    return h("tr", { "data-key": key(row) }, cells);
  });
  const whole = h("table", {}, h("thead", {}, h("tr", {}, headings)), h("tbody", {}, lines));
  return h("div", { class: "scrolls" }, whole);
}

/** @param {Page} list */
export function pager({ total, page, page_size }) {
  if (page === 0 && total <= page_size) return h("span", { class: "pager" }, format.count(total));
  const last = Math.max(0, Math.ceil(total / page_size) - 1);
  const step = (/** @type {string} */ text, /** @type {number} */ to) => {
    return h("a", { href: to >= 0 && to <= last && changed({ page: String(to) }) }, text);
  };
  const range = [page * page_size + 1, Math.min(total, (page + 1) * page_size)].map(format.count);
  return h(
    "nav",
    { class: "pager", "aria-label": "Pages" },
    `${page > last ? "none" : range.join("–")} of ${format.count(total)}`,
    step("Previous", Math.min(page - 1, last)),
    step("Next", page + 1),
  );
}

/**
 * Explains a list of topics or groups that has no rows.
 * @param {Query} query
 * @param {Page} list
 * @param {string} noun
 * @param {string} advice For a broker that has none.
 */
export function emptyList({ filter, system }, { total }, noun, advice) {
  if (total > 0) return notice("The list ends before this page");
  if (!filter) return notice(`No ${noun}s yet`, advice);
  return notice(
    `No ${noun} has “${filter}” in its name`,
    !system && "The system's own are hidden.",
  );
}
