import { h } from "../core/dom.js";

/** Its content is made only when it is first opened. @param {Child} label @param {() => Node} content @param {string} style */
export function disclosure(label, content, style = "") {
  const element = h("details", style, h("summary", {}, label));
  element.addEventListener("toggle", () => element.append(content()), { once: true });
  return element;
}
