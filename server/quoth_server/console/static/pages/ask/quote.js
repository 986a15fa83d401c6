// One quote of a pack, and the verdicts that can be given on it.

import { callRpc } from "../../core/api.js";
import { badge, h } from "../../core/dom.js";
import { keyAllows } from "../../core/session.js";
import { formatDayRange } from "../../core/time.js";
import { button } from "../../widgets/buttons.js";
import { attribution, blockquote, conversationHref, conversationLink } from "../../widgets/quotes.js";
import { signalBar } from "./signals.js";

/**
 * The query that a quote answers, as feedback names it.
 * @typedef {{query: string, asked_at: string}} Question
 */

const VERDICT_LABELS = { helpful: "Helpful", wrong: "Wrong", stale: "Out of date" };

/**
 * Return a quote with its attribution, badges, signal bar and feedback buttons.
 * @param {Wire<"Evidence">} evidence
 * @param {Question} question
 * @param {number} barScale The score that fills a signal bar.
 */
export function quoteItem(evidence, question, barScale) {
  const { superseded, superseded_by, signals } = evidence;
  const notes = [
    superseded && badge("no longer holds", "warn"),
    superseded_by && h("a", { href: conversationHref(superseded_by) }, "See what replaced it"),
    evidence.stale && badge("marked out of date", "warn"),
    evidence.archived && badge("archived", "warn"),
    evidence.dates.map((date) => badge(`${date.text} = ${formatDayRange(date.first_day, date.last_day)}`)),
    evidence.tags.map((tag) => badge(`#${tag}`)),
  ];
  const link = conversationLink(evidence.record_id, evidence);
  return h(
    "li",
    "quote",
    blockquote([evidence.start > 0 && "…", evidence.text], superseded ? "large past" : "large"),
    attribution(evidence, link),
    h("div", "row notes", notes),
    h(
      "div",
      "under",
      signals.length > 0 && signalBar(evidence, barScale),
      keyAllows("write") && question.query && feedbackButtons(evidence, question),
    ),
  );
}

/**
 * Return a button for each verdict on a quote. Pressing the chosen verdict again withdraws it.
 * @param {Wire<"Evidence">} evidence
 * @param {Question} question
 */
function feedbackButtons({ scope, record_id }, question) {
  /**
   * @param {string} verdict
   * @param {number} index
   */
  async function toggleVerdict(verdict, index) {
    const wasPressed = buttons[index].ariaPressed === "true";
    const field = wasPressed ? "withdrawn" : verdict;
    await callRpc("DynamicsService/GiveFeedback", { scope, ...question, [field]: [record_id] });
    for (const other of buttons) other.ariaPressed = String(other === buttons[index] && !wasPressed);
  }

  /** @type {HTMLElement[]} */
  const buttons = Object.entries(VERDICT_LABELS).map(([verdict, label], index) =>
    button(label, () => toggleVerdict(verdict, index), { class: "quiet small", "aria-pressed": "false" }),
  );
  return h("div", { class: "verdicts", role: "group", "aria-label": "Feedback" }, buttons);
}
