import { h } from "../core/dom.js";

/** A page's title, a line on what it is for, and what can be done there. @param {Child} title @param {Child} lead @param {Child[]} actions */
export function heading(title, lead = "", ...actions) {
  return h(
    "div",
    "heading",
    h("div", {}, h("h1", {}, title), lead && h("div", "lead", lead)),
    h("div", "row", actions),
  );
}
