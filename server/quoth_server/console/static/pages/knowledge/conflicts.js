// The Conflicts page: facts that a weaker claim contradicts, and buttons to say which side is right.

import { callRpc } from "../../core/api.js";
import { badge, h, metaRow } from "../../core/dom.js";
import { keyAllows } from "../../core/session.js";
import { confirmButton } from "../../widgets/dialogs.js";
import { authorityLabel, factHref, factStatement, validityPeriod } from "../../widgets/facts.js";
import { pageHeading } from "../../widgets/layout.js";
import { emptyState } from "../../widgets/messages.js";
import { pagedList, pagesOfRpc } from "../../widgets/paged-list.js";
import { claimDetails } from "./claims.js";

const PAGE_SIZE = 20;

/**
 * Draw the list of conflicts.
 * @param {PageContext} context
 * @returns {Promise<Child>}
 */
export async function render(context) {
  const { scope, signal } = context;
  const list = pagedList({
    ...pagesOfRpc(
      (page_token) => callRpc("KnowledgeService/ListConflicts", { scope, page_size: PAGE_SIZE, page_token }, signal),
      (page) => page.conflicts,
    ),
    renderItems: (conflicts) => {
      const items = conflicts.map((conflict) => conflictItem(context, conflict));
      return h("ul", "stack", items);
    },
    renderEmpty: () =>
      emptyState(
        "Nothing is contested",
        "When hearsay or a record contradicts something better founded, both show here for you to settle.",
      ),
  });
  await list.ready;
  return [
    pageHeading("Conflicts", "A weaker claim never overrules a stronger one. It waits here for your word."),
    list.element,
  ];
}

/**
 * Return a fact beside the claims that contest it.
 * @param {PageContext} context
 * @param {Wire<"Conflict">} conflict
 */
function conflictItem(context, { fact, rivals }) {
  if (!fact) return null;

  /**
   * @param {Wire<"Fact"> | Wire<"Claim">} candidate
   * @param {Child} label
   * @param {Child} content
   */
  function side(candidate, label, content) {
    return h("div", "side", label, h("div", {}, content), keyAllows("write") && settleButton(context, candidate));
  }

  const factDetails = [
    h("a", { class: "statement", href: factHref(fact) }, factStatement(fact)),
    metaRow(validityPeriod(fact), authorityLabel(fact)),
  ];
  return h(
    "li",
    "conflict",
    side(fact, badge("Holds now", "good"), factDetails),
    rivals.map((rival) => side(rival, badge("Contests it", "warn"), claimDetails(rival))),
  );
}

/**
 * Return the button that settles a conflict in favour of one side.
 * @param {PageContext} context
 * @param {Wire<"Fact"> | Wire<"Claim">} winner
 */
function settleButton({ scope, reload }, winner) {
  async function run() {
    await callRpc("KnowledgeService/SettleConflict", { scope, winner_id: winner.id });
    return "The conflict is settled.";
  }

  const isDenial = "action" in winner && winner.action === "CLAIM_ACTION_DENY";
  const text = [
    isDenial ? "You say that this does not hold: " : "You say that this holds: ",
    factStatement(winner),
    ". What contradicts it is retracted.",
  ];
  const confirmation = { title: "Settle this conflict?", text, confirmLabel: "Settle", run, after: reload };
  return confirmButton("This one is right", confirmation, "small");
}
