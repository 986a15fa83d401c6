import { go } from "../../core/address.js";
import { call } from "../../core/api.js";
import { badge, h } from "../../core/dom.js";
import { may } from "../../core/session.js";
import { day, today } from "../../core/time.js";
import { button, toast } from "../../widgets/actions.js";
import { factHref } from "../../widgets/facts.js";
import { onChange, select } from "../../widgets/fields.js";
import { heading } from "../../widgets/heading.js";
import { paged, pagesOf } from "../../widgets/paged.js";
import { empty } from "../../widgets/states.js";
import { table } from "../../widgets/table.js";

/** @param {Visit} visit @returns {Promise<Child>} */
export async function render({ scope, params, signal, reload }) {
  const open = !params.resolved;
  const [status, other] = open
    ? ["FACT_STATUS_ACTIVE", "FACT_STATUS_RESOLVED"]
    : ["FACT_STATUS_RESOLVED", "FACT_STATUS_ACTIVE"];
  async function flip(/** @type {Wire<"Fact">} */ fact) {
    await call("KnowledgeService/SetFactStatus", { scope, fact_id: fact.id, status: other });
    toast(open ? "Resolved." : "Open again.");
    await reload();
  }
  const request = {
    scope,
    filter: { kinds: ["FACT_KIND_COMMITMENT"], statuses: [status] },
    by_due: true,
    page_size: 50,
  };
  const list = paged({
    ...pagesOf(
      (page_token) => call("KnowledgeService/ListFacts", { ...request, page_token }, signal),
      (page) => page.facts,
    ),
    draw: (facts) =>
      table("Commitments", facts, [
        ["Commitment", (fact) => h("a", { class: "statement", href: factHref(fact) }, fact.value)],
        ["Who", (fact) => fact.subject],
        ["Said", (fact) => day(fact.valid_from), "tight"],
        ["Due", ({ due }) => due && [day(due), " ", open && due < today() && badge("overdue", "bad")], "tight"],
        [
          "Actions",
          (fact) => may("write") && button(open ? "Resolve" : "Reopen", () => flip(fact), "small"),
          "actions",
        ],
      ]),
    none: () =>
      open
        ? empty("Nothing is owed", "A record such as “I'll send the report by Friday” opens a commitment.")
        : empty("None has been resolved", "Show the open ones, and resolve those that are done."),
  });
  await list.ready;
  const picker = onChange(
    select(
      "Show",
      "resolved",
      [
        ["", "Open"],
        ["1", "Resolved"],
      ],
      params.resolved,
    ),
    (resolved) => go("knowledge/commitments", { resolved }),
  );
  return [heading("Commitments", "What people said they would do, soonest due first.", picker), list.element];
}
