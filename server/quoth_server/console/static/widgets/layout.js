// Small parts from which pages are laid out: headings, headline figures, disclosures and meters.

import { h, svg } from "../core/dom.js";
import { formatPercent } from "../core/format.js";

const NEARLY_FULL = 0.9; // The share of a limit from which a meter is marked as full.

/**
 * Return a page's title, a line on what the page is for, and the controls that go beside them.
 * @param {Child} title
 * @param {Child} lead
 * @param {Child[]} actions
 */
export function pageHeading(title, lead = "", ...actions) {
  return h(
    "div",
    "heading",
    h("div", {}, h("h1", {}, title), lead && h("div", "lead", lead)),
    h("div", "row", actions),
  );
}

/**
 * Return a row of headline numbers.
 * @param {[name: string, value: Child][]} pairs
 */
export function headlineFigures(pairs) {
  return h(
    "dl",
    "figures",
    pairs.map(([name, value]) => h("div", {}, h("dt", {}, name), h("dd", {}, value))),
  );
}

/**
 * Return a label that opens to show more. The content is made only when it is first opened.
 * @param {Child} label
 * @param {() => Node} renderContent
 * @param {string} className
 */
export function disclosure(label, renderContent, className = "") {
  const element = h("details", className, h("summary", {}, label));
  element.addEventListener("toggle", () => element.append(renderContent()), { once: true });
  return element;
}

/**
 * Return a bar that shows how much of a limit is used.
 * @param {number} used
 * @param {number} limit
 */
export function meter(used, limit) {
  const share = limit ? used / limit : 1;
  const width = formatPercent(Math.min(1, share));
  const bar = svg("rect", { class: share >= NEARLY_FULL ? "full" : "", width, height: "100%" });
  return h("span", "meter", svg("svg", { "aria-hidden": "true" }, bar), h("span", {}, formatPercent(share)));
}
