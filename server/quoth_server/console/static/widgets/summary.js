// A summary, each line of which cites its records.

import { h, meta } from "../core/dom.js";
import { days } from "../core/time.js";
import { count } from "../core/words.js";
import { disclosure } from "./disclosure.js";
import { citations, conversationHref } from "./quotes.js";

/** @param {Visit} visit @param {Wire<"Summary">} summary */
export function summaryCard(visit, { lines, record_ids, first_time, last_time, author }) {
  const cite = (/** @type {string} */ id) => {
    const place = record_ids.indexOf(id) + 1;
    return h("a", { class: "cite", href: conversationHref(id), "aria-label": `Source ${place}` }, String(place));
  };
  const line = (/** @type {Wire<"SummaryLine">} */ { speaker, text, record_ids }) =>
    h("p", { class: "words", dir: "auto" }, speaker && h("b", "voice", speaker), text, record_ids.map(cite));
  return h(
    "article",
    "summary",
    meta(h("b", {}, days(first_time, last_time)), author ? `written by ${author}` : "in the records' own words"),
    lines.map(line),
    disclosure(count(record_ids.length, "source"), () => citations(visit, record_ids).element),
  );
}
