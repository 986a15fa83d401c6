// A graph with an entity in the middle, and its neighbours on either side.

import { h, svg } from "../../core/dom.js";
import { withSpaces } from "../../core/format.js";

/**
 * Return the graph of an entity's neighbours.
 *
 * The names are links in a grid and only the edges are drawn, so long names wrap and the keyboard reaches them.
 * @param {Wire<"GetNeighboursResponse">} response
 * @param {(name: string) => string} hrefFor
 * @returns {Child}
 */
export function neighbourGraph({ entity, neighbours, more }, hrefFor) {
  if (!neighbours.length) return h("p", "muted", "No fact names it together with anyone or anything else.");

  /** @param {Wire<"Neighbour">} neighbour */
  function neighbourItem({ name, facts }) {
    const relations = new Set(facts.map((fact) => relationLabel(fact, entity, name)));
    const label = [h("b", {}, name), h("small", {}, [...relations].join(", "))];
    return h("li", {}, h("a", { href: hrefFor(name), title: name }, label));
  }

  const middle = Math.floor(neighbours.length / 2);
  const left = neighbours.slice(0, middle);
  const right = neighbours.slice(middle);
  return [
    h(
      "div",
      "graph",
      h("ul", "left", left.map(neighbourItem)),
      edges(left, { outerX: 0 }),
      h("div", "centre", entity),
      edges(right, { outerX: 1 }),
      h("ul", {}, right.map(neighbourItem)),
    ),
    more && h("p", "muted", `These are its ${neighbours.length} closest neighbours.`),
  ];
}

/**
 * Return the words for how a fact relates the central entity to a neighbour.
 * @param {Wire<"Fact">} fact
 * @param {string} entity
 * @param {string} neighbour
 */
function relationLabel({ subject, predicate }, entity, neighbour) {
  if (predicate === "did") return "in an event";
  if (subject === entity) return withSpaces(predicate);
  if (subject === neighbour) return `${withSpaces(predicate)} ${entity}`;
  return "named together";
}

/**
 * Return the curves from the centre to the neighbours on one side.
 * @param {Wire<"Neighbour">[]} neighbours
 * @param {{outerX: 0 | 1}} side The x at which the curves meet the neighbours.
 */
function edges(neighbours, { outerX }) {
  const paths = neighbours.map(({ facts }, index) => {
    const y = (index + 0.5) / neighbours.length;
    const holds = facts.some(({ status }) => status === "FACT_STATUS_ACTIVE");
    return svg("path", { class: holds ? "holds" : "ended", d: `M${1 - outerX},0.5 C0.5,0.5 0.5,${y} ${outerX},${y}` });
  });
  const drawing = svg("svg", { viewBox: "0 0 1 1", preserveAspectRatio: "none", "aria-hidden": "true" }, paths);
  return h("div", "edges", drawing);
}
