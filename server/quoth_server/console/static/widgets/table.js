// A table that also fits a phone.

import { h } from "../core/dom.js";

/**
 * Return a table. At phone width each row becomes a card, whose cells carry their headings.
 * @template Row
 * @param {string} label
 * @param {Row[]} rows
 * @param {[heading: string, renderCell: (row: Row) => Child, className?: "number" | "actions" | "tight"][]} columns
 */
export function table(label, rows, columns) {
  const headings = columns.map(([heading, , className]) => {
    const text = h("span", { class: className === "actions" && "unseen" }, heading);
    return h("th", { scope: "col", class: className }, text);
  });
  const bodyRows = rows.map((row) => {
    const cells = columns.map(([heading, renderCell, className]) =>
      h("td", { class: className, "data-heading": heading }, h("div", {}, renderCell(row))),
    );
    return h("tr", {}, cells);
  });

  const head = h("thead", {}, h("tr", {}, headings));
  return h("table", { class: "table", "aria-label": label }, head, h("tbody", {}, bodyRows));
}
