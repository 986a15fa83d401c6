// A statement or an edit, with the words that it rests on.

import { h, meta } from "../../core/dom.js";
import { moment } from "../../core/time.js";
import { authority, statement } from "../../widgets/facts.js";
import { conversationLink, words } from "../../widgets/quotes.js";

/** @type {Record<string, string>} */
const ACTIONS = {
  CLAIM_ACTION_DENY: "Denied",
  CLAIM_ACTION_RETRACT: "Retracted",
  CLAIM_ACTION_CONFIRM: "Confirmed",
  CLAIM_ACTION_END: "Ended",
  CLAIM_ACTION_RESOLVE: "Resolved",
  CLAIM_ACTION_ARCHIVE: "Archived",
  CLAIM_ACTION_REOPEN: "Reopened",
};

/** @param {Wire<"Claim">} claim @returns {Child} */
export function claimed(claim) {
  const action = ACTIONS[claim.action];
  const open = claim.record_id && conversationLink(claim.record_id, claim.end ? claim : undefined);
  return [
    h("p", "statement", action && h("b", "voice", action), statement(claim)),
    claim.quote && words(claim.quote, "ruled"),
    meta(claim.speaker && h("b", {}, claim.speaker), authority(claim), `learned ${moment(claim.recorded_at)}`, open),
  ];
}
