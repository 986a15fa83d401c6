// An entity in the middle, and its neighbours on either side.

import { h, svg } from "../../core/dom.js";
import { spaced } from "../../core/words.js";

/**
 * The names are links in a grid and only the edges are drawn, so long names wrap and the keyboard reaches them.
 * @param {Wire<"GetNeighboursResponse">} found @param {(name: string) => string} address @returns {Child}
 */
export function graph({ entity, neighbours, more }, address) {
  if (!neighbours.length) return h("p", "muted", "No fact names it together with anyone or anything else.");

  /** @param {Wire<"Neighbour">} neighbour */
  function node({ name, facts }) {
    const ties = facts.map(({ subject, predicate }) => {
      if (predicate === "did") return "in an event";
      return subject === entity
        ? spaced(predicate)
        : subject === name
          ? `${spaced(predicate)} ${entity}`
          : "named together";
    });
    return h(
      "li",
      {},
      h("a", { href: address(name), title: name }, h("b", {}, name), h("small", {}, [...new Set(ties)].join(", "))),
    );
  }
  /** @param {Wire<"Neighbour">[]} own @param {number} outer The x of their ends, 0 or 1. */
  function edges(own, outer) {
    const paths = own.map(({ facts }, n) => {
      const y = (n + 0.5) / own.length;
      const holds = facts.some(({ status }) => status === "FACT_STATUS_ACTIVE");
      return svg("path", { class: holds ? "holds" : "ended", d: `M${1 - outer},0.5 C0.5,0.5 0.5,${y} ${outer},${y}` });
    });
    return h(
      "div",
      "edges",
      svg("svg", { viewBox: "0 0 1 1", preserveAspectRatio: "none", "aria-hidden": "true" }, paths),
    );
  }

  const [left, right] = [neighbours.slice(0, neighbours.length >> 1), neighbours.slice(neighbours.length >> 1)];
  return [
    h(
      "div",
      "graph",
      h("ul", "left", left.map(node)),
      edges(left, 0),
      h("div", "centre", entity),
      edges(right, 1),
      h("ul", {}, right.map(node)),
    ),
    more && h("p", "muted", `These are its ${neighbours.length} closest neighbours.`),
  ];
}
