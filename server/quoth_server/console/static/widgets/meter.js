import { h, svg } from "../core/dom.js";
import { percent } from "../core/words.js";

/** How much of a limit is used. @param {number} used @param {number} limit */
export function meter(used, limit) {
  const share = limit ? used / limit : 1;
  const bar = svg("rect", { class: share >= 0.9 ? "full" : "", width: percent(Math.min(1, share)), height: "100%" });
  return h("span", "meter", svg("svg", { "aria-hidden": "true" }, bar), h("span", {}, percent(share)));
}
