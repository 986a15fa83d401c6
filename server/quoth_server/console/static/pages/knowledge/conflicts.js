import { call } from "../../core/api.js";
import { badge, h, meta } from "../../core/dom.js";
import { may } from "../../core/session.js";
import { asking } from "../../widgets/dialogs.js";
import { authority, factHref, period, statement } from "../../widgets/facts.js";
import { heading } from "../../widgets/heading.js";
import { paged, pagesOf } from "../../widgets/paged.js";
import { empty } from "../../widgets/states.js";
import { claimed } from "./claims.js";

/** @param {Visit} visit @param {Wire<"Conflict">} conflict */
function sides({ scope, reload }, { fact, rivals }) {
  if (!fact) return null;
  /** @param {Wire<"Fact"> | Wire<"Claim">} winner @param {Child} label @param {Child} content */
  function side(winner, label, content) {
    const run = () =>
      call("KnowledgeService/SettleConflict", { scope, winner_id: winner.id }).then(() => "The conflict is settled.");
    const denies = "action" in winner && winner.action === "CLAIM_ACTION_DENY";
    const text = [
      denies ? "You say that this does not hold: " : "You say that this holds: ",
      statement(winner),
      ". What contradicts it is retracted.",
    ];
    const choose =
      may("write") &&
      asking(
        "This one is right",
        { title: "Settle this conflict?", text, verb: "Settle", run, after: reload },
        "small",
      );
    return h("div", "side", label, h("div", {}, content), choose);
  }
  const held = [
    h("a", { class: "statement", href: factHref(fact) }, statement(fact)),
    meta(period(fact), authority(fact)),
  ];
  return h(
    "li",
    "conflict",
    side(fact, badge("Holds now", "good"), held),
    rivals.map((rival) => side(rival, badge("Contests it", "warn"), claimed(rival))),
  );
}

/** @param {Visit} visit @returns {Promise<Child>} */
export async function render(visit) {
  const { scope, signal } = visit;
  const list = paged({
    ...pagesOf(
      (page_token) => call("KnowledgeService/ListConflicts", { scope, page_size: 20, page_token }, signal),
      (page) => page.conflicts,
    ),
    draw: (conflicts) =>
      h(
        "ul",
        "stack",
        conflicts.map((conflict) => sides(visit, conflict)),
      ),
    none: () =>
      empty(
        "Nothing is contested",
        "When hearsay or a record contradicts something better founded, both show here for you to settle.",
      ),
  });
  await list.ready;
  return [
    heading("Conflicts", "A weaker claim never overrules a stronger one. It waits here for your word."),
    list.element,
  ];
}
