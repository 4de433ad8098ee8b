// Makes and updates elements. A string only ever becomes text.

/** @typedef {Node | string | false | undefined} Child */
/** @typedef {Child | Child[]} Content */

/** Characters that show nothing, or that move or reorder their neighbours. */
const unseen = /([\p{Cc}\p{Cf}\p{Zl}\p{Zp}]+)/u;
const unseenInLines = /((?:(?![\n\t])[\p{Cc}\p{Cf}\p{Zl}\p{Zp}])+)/u;

/** @param {string} character */
function escaped(character) {
  const hex = (character.codePointAt(0) ?? 0).toString(16);
  const named = { "\n": "\\n", "\r": "\\r", "\t": "\\t" }[character];
  return named ?? (hex.length > 2 ? `\\u{${hex}}` : `\\x${hex.padStart(2, "0")}`);
}

/**
 * Text in pieces, of which the unseen characters are marked escapes.
 * @param {string} text
 * @param {RegExp} pattern
 */
function revealed(text, pattern) {
  return text.split(pattern).map((piece, index) => {
    return index % 2 ? h("span", { class: "escape" }, Array.from(piece, escaped).join("")) : piece;
  });
}

/**
 * A new element. Only a `pre` keeps line breaks and tabs.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string | false | undefined>} attributes
 * @param {Content[]} content
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function h(tag, attributes, ...content) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "string") element.setAttribute(name, value);
  }
  const pattern = tag === "pre" ? unseenInLines : unseen;
  for (const child of content.flat()) {
    for (const piece of typeof child === "string" ? revealed(child, pattern) : [child]) {
      if (piece) element.append(piece);
    }
  }
  return element;
}

/**
 * An element of index.html.
 * @template {Element} T
 * @param {string} selector
 * @param {new () => T} type
 */
export function find(selector, type) {
  const element = document.querySelector(selector);
  if (element instanceof type) return element;
  throw new Error(`The page has no ${selector}.`);
}

/**
 * Makes `parent` show `content`. What it shows already stays, with its focus and selection.
 * Siblings that come, go or change places need a `data-key`.
 * @param {Element} parent
 * @param {Content} content
 */
export function show(parent, content) {
  const selection = getSelection();
  const selected = selection?.type === "Range" ? selection.getRangeAt(0) : undefined;
  const focused = document.activeElement;
  patchChildren(parent, h("div", {}, content), selected);
  // Its row may have had to move around the selected one.
  if (focused instanceof HTMLElement && focused !== document.activeElement)
    focused.focus({ preventScroll: true });
}

/** @param {Element} parent */
function childrenByKey(parent) {
  /** @type {Map<string, number>} */
  const counts = new Map();
  return new Map(
    Array.from(parent.childNodes, (node) => {
      const key = `${node.nodeName} ${node instanceof HTMLElement && node.dataset.key}`;
      counts.set(key, (counts.get(key) ?? 0) + 1);
      return [`${counts.get(key)} ${key}`, node];
    }),
  );
}

/**
 * @param {Element} parent
 * @param {Element} model
 * @param {Range} [selected]
 */
function patchChildren(parent, model, selected) {
  const present = childrenByKey(parent);
  const wanted = childrenByKey(model);
  for (const [key, node] of present) if (!wanted.has(key)) node.remove();

  let next = parent.firstChild;
  for (const [key, fresh] of wanted) {
    const node = present.get(key) ?? fresh;
    if (node !== fresh) patch(node, fresh, selected);
    // Moving a node would cost it the selection or the focus, so the others move around it.
    const isInUse = node.contains(selected?.startContainer ?? document.activeElement);
    if (node === next || isInUse) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
}

/**
 * @param {Node} node
 * @param {Node} model
 * @param {Range} [selected]
 */
function patch(node, model, selected) {
  if (node.isEqualNode(model)) return;
  if (node instanceof Element && model instanceof Element) {
    for (const name of node.getAttributeNames()) {
      if (!model.hasAttribute(name)) node.removeAttribute(name);
    }
    for (const { name, value } of model.attributes) node.setAttribute(name, value);
    patchChildren(node, model, selected);
  } else if (!selected?.intersectsNode(node)) {
    node.nodeValue = model.nodeValue;
  }
}
