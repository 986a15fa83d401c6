import { h } from "../core/dom.js";

/**
 * At phone width each row becomes a card, whose cells carry their headings.
 * @template Row
 * @param {string} label @param {Row[]} rows
 * @param {[heading: string, cell: (row: Row) => Child, style?: "number" | "actions" | "tight"][]} columns
 */
export function table(label, rows, columns) {
  const headings = columns.map(([heading, , style]) =>
    h("th", { scope: "col", class: style }, h("span", { class: style === "actions" && "unseen" }, heading)),
  );
  const cells = (/** @type {Row} */ row) =>
    columns.map(([heading, cell, style]) =>
      h("td", { class: style, "data-heading": heading }, h("div", {}, cell(row))),
    );
  return h(
    "table",
    { class: "table", "aria-label": label },
    h("thead", {}, h("tr", {}, headings)),
    h(
      "tbody",
      {},
      rows.map((row) => h("tr", {}, cells(row))),
    ),
  );
}
