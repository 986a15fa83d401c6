// The only way that pages make elements. Strings become text nodes, so nothing that a user wrote can be markup.

/**
 * An element's attributes. A function is an event listener, and false or undefined leaves the attribute out.
 * @typedef {Record<string, string | number | boolean | undefined | ((event: any) => unknown)>} Attributes
 */

/**
 * Return nested children as one list, without those that are empty.
 * @param {Child[]} children
 * @returns {(Node | string)[]}
 */
function flatten(children) {
  return children.flatMap((child) => {
    if (Array.isArray(child)) return flatten(child);
    return child ? [child] : [];
  });
}

/**
 * Give a new element its attributes, listeners and children, and return it.
 * @template {Element} E
 * @param {E} element
 * @param {Attributes | string} attributes
 * @param {Child[]} children
 */
function populate(element, attributes, children) {
  const byName = typeof attributes === "string" ? { class: attributes } : attributes;
  for (const [name, value] of Object.entries(byName)) {
    if (typeof value === "function") element.addEventListener(name.slice("on".length), value);
    else if (value === true) element.setAttribute(name, "");
    else if (value !== false && value !== undefined) element.setAttribute(name, String(value));
  }
  return fill(element, children);
}

/**
 * Make an HTML element. A string in place of attributes is the class.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes | string} attributes
 * @param {Child[]} children
 */
export function h(tag, attributes = {}, ...children) {
  return populate(document.createElement(tag), attributes, children);
}

/**
 * Make an SVG element. A string in place of attributes is the class.
 * @param {keyof SVGElementTagNameMap} tag
 * @param {Attributes | string} attributes
 * @param {Child[]} children
 */
export function svg(tag, attributes = {}, ...children) {
  return populate(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/**
 * Replace an element's children, and return the element.
 * @template {Element} E
 * @param {E} element
 * @param {Child[]} children
 */
export function fill(element, ...children) {
  element.replaceChildren(...flatten(children));
  return element;
}

/**
 * Replace an element's children. If one of its controls had the focus, give that to the matching new control.
 * @param {HTMLElement} element
 * @param {Child[]} children
 */
export function fillKeepingFocus(element, ...children) {
  const focused = controlsIn(element).find((control) => control === document.activeElement);
  if (!focused) {
    fill(element, children);
    return;
  }

  // Each row of a table has the same buttons, so the position among the matches counts too.
  const matches = () => controlsIn(element).filter((control) => controlIdentity(control) === controlIdentity(focused));
  const position = matches().indexOf(focused);
  fill(element, children);

  const replacement = matches()[position] ?? matches().at(-1);
  if (!replacement) element.tabIndex = -1;
  (replacement ?? element).focus({ preventScroll: true });
}

/** @param {HTMLElement} element */
function controlsIn(element) {
  const controls = [...element.querySelectorAll("a, button, input, select, summary, textarea")];
  return controls.filter((control) => control instanceof HTMLElement);
}

/**
 * Return the text by which a control is recognised after it has been drawn again.
 * @param {Element} control
 */
function controlIdentity(control) {
  return (
    control.getAttribute("name") ??
    control.getAttribute("href") ??
    control.getAttribute("aria-label") ??
    control.textContent
  );
}

/**
 * Return a row of short details, with dots between them.
 * @param {Child[]} parts
 */
export function metaRow(...parts) {
  return h(
    "div",
    "meta",
    parts.map((part) => part && h("span", {}, part)),
  );
}

/**
 * Return a small coloured label.
 * @param {string} text
 * @param {"good" | "warn" | "bad" | "plain"} tone
 */
export function badge(text, tone = "plain") {
  return h("span", `badge ${tone}`, text);
}

/**
 * Return a section of a page, with its title.
 * @param {string} title
 * @param {Child[]} children
 */
export function section(title, ...children) {
  return h("section", "section", h("h2", {}, title), children);
}

/**
 * Return a list of names and values. A pair without a value is left out.
 * @param {[string, Child][]} pairs
 */
export function definitionList(pairs) {
  return h(
    "dl",
    "pairs",
    pairs.map(([name, value]) => value && [h("dt", {}, name), h("dd", {}, value)]),
  );
}

/**
 * Return a block that shows text as it is. It takes the focus, so that the keyboard can scroll a long one.
 * @param {string} label
 * @param {string} text
 */
export function preformatted(label, text) {
  return h("pre", { tabindex: 0, role: "group", "aria-label": label }, text);
}
