// A summary, each line of which cites its records.

import { h, metaRow } from "../core/dom.js";
import { formatCount } from "../core/format.js";
import { formatDayRange } from "../core/time.js";
import { disclosure } from "./layout.js";
import { citationList, conversationHref } from "./quotes.js";

/**
 * Return a summary as a card, with a list of its sources that loads when it is opened.
 * @param {PageContext} context
 * @param {Wire<"Summary">} summary
 */
export function summaryCard(context, { lines, record_ids, first_time, last_time, author }) {
  /** @param {string} id */
  function sourceLink(id) {
    const number = record_ids.indexOf(id) + 1;
    return h("a", { class: "cite", href: conversationHref(id), "aria-label": `Source ${number}` }, String(number));
  }

  const paragraphs = lines.map((line) => {
    const speaker = line.speaker && h("b", "voice", line.speaker);
    return h("p", { class: "words", dir: "auto" }, speaker, line.text, line.record_ids.map(sourceLink));
  });
  const authorship = author ? `written by ${author}` : "in the records' own words";
  return h(
    "article",
    "summary",
    metaRow(h("b", {}, formatDayRange(first_time, last_time)), authorship),
    paragraphs,
    disclosure(formatCount(record_ids.length, "source"), () => citationList(context, record_ids).element),
  );
}
