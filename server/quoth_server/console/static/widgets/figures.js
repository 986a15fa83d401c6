import { h } from "../core/dom.js";

/** A row of headline numbers. @param {[name: string, value: Child][]} pairs */
export function figures(pairs) {
  return h(
    "dl",
    "figures",
    pairs.map(([name, value]) => h("div", {}, h("dt", {}, name), h("dd", {}, value))),
  );
}
