// A claim, which is a statement or an edit, with the words that it rests on.

import { h, metaRow } from "../../core/dom.js";
import { formatLocalTime } from "../../core/time.js";
import { authorityLabel, factStatement } from "../../widgets/facts.js";
import { blockquote, conversationLink } from "../../widgets/quotes.js";

/** @type {Record<string, string>} */
const ACTION_LABELS = {
  CLAIM_ACTION_DENY: "Denied",
  CLAIM_ACTION_RETRACT: "Retracted",
  CLAIM_ACTION_CONFIRM: "Confirmed",
  CLAIM_ACTION_END: "Ended",
  CLAIM_ACTION_RESOLVE: "Resolved",
  CLAIM_ACTION_ARCHIVE: "Archived",
  CLAIM_ACTION_REOPEN: "Reopened",
};

/**
 * Return what a claim says, its quote, and who said it.
 * @param {Wire<"Claim">} claim
 * @returns {Child}
 */
export function claimDetails(claim) {
  const action = ACTION_LABELS[claim.action];
  const span = claim.end ? claim : undefined;
  const link = claim.record_id && conversationLink(claim.record_id, span);
  return [
    h("p", "statement", action && h("b", "voice", action), factStatement(claim)),
    claim.quote && blockquote(claim.quote, "ruled"),
    metaRow(
      claim.speaker && h("b", {}, claim.speaker),
      authorityLabel(claim),
      `learned ${formatLocalTime(claim.recorded_at)}`,
      link,
    ),
  ];
}
