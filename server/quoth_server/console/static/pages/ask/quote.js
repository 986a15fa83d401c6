// One quote of a pack, and the verdicts that can be given on it.

import { call } from "../../core/api.js";
import { badge, h } from "../../core/dom.js";
import { may } from "../../core/session.js";
import { days } from "../../core/time.js";
import { button } from "../../widgets/actions.js";
import { attribution, conversationHref, conversationLink, words } from "../../widgets/quotes.js";
import { signalBar } from "./signals.js";

/** @typedef {{query: string, asked_at: string}} Asked */

const VERDICTS = { helpful: "Helpful", wrong: "Wrong", stale: "Out of date" };

/** Pressing a verdict again withdraws it. @param {Wire<"Evidence">} evidence @param {Asked} asked */
function feedback({ scope, record_id }, asked) {
  /** @type {HTMLElement[]} */
  const buttons = Object.entries(VERDICTS).map(([verdict, label], n) =>
    button(
      label,
      async () => {
        const pressed = buttons[n].ariaPressed === "true";
        await call("DynamicsService/GiveFeedback", { scope, ...asked, [pressed ? "withdrawn" : verdict]: [record_id] });
        for (const [other, each] of buttons.entries()) each.ariaPressed = String(other === n && !pressed);
      },
      { class: "quiet small", "aria-pressed": "false" },
    ),
  );
  return h("div", { class: "verdicts", role: "group", "aria-label": "Feedback" }, buttons);
}

/** @param {Wire<"Evidence">} evidence @param {Asked} asked @param {number} longest */
export function quote(evidence, asked, longest) {
  const { superseded, superseded_by, signals } = evidence;
  const notes = [
    superseded && badge("no longer holds", "warn"),
    superseded_by && h("a", { href: conversationHref(superseded_by) }, "See what replaced it"),
    evidence.stale && badge("marked out of date", "warn"),
    evidence.archived && badge("archived", "warn"),
    evidence.dates.map((date) => badge(`${date.text} = ${days(date.first_day, date.last_day)}`)),
    evidence.tags.map((tag) => badge(`#${tag}`)),
  ];
  const open = conversationLink(evidence.record_id, evidence);
  return h(
    "li",
    "quote",
    words([evidence.start > 0 && "…", evidence.text], superseded ? "large past" : "large"),
    attribution(evidence, open),
    h("div", "row notes", notes),
    h(
      "div",
      "under",
      signals.length > 0 && signalBar(evidence, longest),
      may("write") && asked.query && feedback(evidence, asked),
    ),
  );
}
