// The only way that pages make elements. Strings become text nodes, so nothing that a user wrote can be markup.

/** @typedef {Record<string, string | number | boolean | undefined | ((event: any) => unknown)>} Attributes */

/** @param {Child[]} children @returns {(Node | string)[]} */
function flatten(children) {
  return children.flatMap((child) => (Array.isArray(child) ? flatten(child) : child ? [child] : []));
}

/** @template {Element} E @param {E} element @param {Attributes | string} attributes @param {Child[]} children */
function build(element, attributes, children) {
  for (const [name, value] of Object.entries(typeof attributes === "string" ? { class: attributes } : attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice("on".length), value);
    else if (value === true) element.setAttribute(name, "");
    else if (value !== false && value !== undefined) element.setAttribute(name, String(value));
  }
  return fill(element, children);
}

/**
 * A string in place of attributes is the class.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {Attributes | string} attributes @param {Child[]} children
 */
export function h(tag, attributes = {}, ...children) {
  return build(document.createElement(tag), attributes, children);
}

/** @param {keyof SVGElementTagNameMap} tag @param {Attributes | string} attributes @param {Child[]} children */
export function svg(tag, attributes = {}, ...children) {
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** @template {Element} E @param {E} element @param {Child[]} children */
export function fill(element, ...children) {
  element.replaceChildren(...flatten(children));
  return element;
}

/** Fill an element again, and give the focus to the twin of what had it. @param {HTMLElement} element @param {Child[]} children */
export function refill(element, ...children) {
  const controls = () =>
    [...element.querySelectorAll("a, button, input, select, summary")].filter((each) => each instanceof HTMLElement);
  const identity = (/** @type {Element} */ each) =>
    each.getAttribute("name") ?? each.getAttribute("href") ?? each.getAttribute("aria-label") ?? each.textContent;
  const focused = controls().find((each) => each === document.activeElement);
  const alike = () => controls().filter((each) => focused && identity(each) === identity(focused));
  const place = focused ? alike().indexOf(focused) : 0; // Each row of a table has the same buttons.
  fill(element, children);
  if (!focused) return;
  const twin = alike()[place] ?? alike().at(-1);
  if (!twin) element.tabIndex = -1;
  (twin ?? element).focus({ preventScroll: true });
}

/** Short details in a row, with dots between them. @param {Child[]} parts */
export function meta(...parts) {
  return h(
    "div",
    "meta",
    parts.map((part) => part && h("span", {}, part)),
  );
}

/** @param {string} text @param {"good" | "warn" | "bad" | "plain"} tone */
export function badge(text, tone = "plain") {
  return h("span", `badge ${tone}`, text);
}

/** @param {string} title @param {Child[]} children */
export function section(title, ...children) {
  return h("section", "section", h("h2", {}, title), children);
}

/** Names and values. A pair without a value is left out. @param {[string, Child][]} pairs */
export function details(pairs) {
  return h(
    "dl",
    "pairs",
    pairs.map(([name, value]) => value && [h("dt", {}, name), h("dd", {}, value)]),
  );
}

/** Text that may be long, shown as it is. @param {string} label @param {string} text */
export function verbatim(label, text) {
  return h("pre", { tabindex: 0, role: "group", "aria-label": label }, text);
}
