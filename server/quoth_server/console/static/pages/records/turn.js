// One record, as a line of a conversation.

import { href } from "../../core/address.js";
import { h } from "../../core/dom.js";
import { clock, said } from "../../core/time.js";
import { shortened } from "../../core/words.js";
import { marks, recordOf, who, words } from "../../widgets/quotes.js";

const EXCERPT = 1200;

/** @param {Wire<"StoredRecord">} stored @param {Child} [marked] Its text with a highlight, if it is the one that was opened. */
export function turn(stored, marked = undefined) {
  const record = recordOf(stored);
  const label = `Details of the record by ${who(record)}, ${said(record.time)}`;
  return h(
    "li",
    "turn",
    h(
      "div",
      "who",
      h("b", {}, who(record)),
      h("time", { datetime: record.time, title: record.time }, clock(record.time)),
    ),
    h(
      "div",
      {},
      words(marked ?? shortened(record.text, EXCERPT), stored.archived ? "past" : ""),
      h("div", "row notes", marks(stored)),
    ),
    h("a", { class: "aside", href: href("records/record", { id: stored.record_id }), "aria-label": label }, "Details"),
  );
}

/** By the day on their speakers' clocks. @param {Wire<"StoredRecord">[]} records */
export function byDay(records) {
  return [...Map.groupBy(records, (stored) => recordOf(stored).time.slice(0, 10))];
}
