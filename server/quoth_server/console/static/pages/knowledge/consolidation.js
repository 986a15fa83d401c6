import { go } from "../../core/address.js";
import { call } from "../../core/api.js";
import { h, refill } from "../../core/dom.js";
import { may } from "../../core/session.js";
import { count } from "../../core/words.js";
import { button, linkButton } from "../../widgets/actions.js";
import { asking } from "../../widgets/dialogs.js";
import { heading } from "../../widgets/heading.js";
import { paged, slices } from "../../widgets/paged.js";
import { empty, notice } from "../../widgets/states.js";
import { summaryCard } from "../../widgets/summary.js";

/** @param {Visit} visit @param {Wire<"ConsolidateResponse">} preview @returns {Child} */
function outlook(visit, { records, written, summaries, remaining }) {
  if (!Number(records) && !Number(written)) {
    return empty(
      "Nothing is new",
      "Every record has been taken in.",
      linkButton("See the summaries", "knowledge/summaries"),
    );
  }
  async function run() {
    const done = await call("DynamicsService/Consolidate", { scope: visit.scope });
    return `Took in ${count(done.records, "record")}, and wrote ${count(done.written, "summary", "summaries")}.`;
  }
  const text = "No record changes. If the server has a summariser, this calls it.";
  return [
    notice(
      "plain",
      `It would take in ${count(records, "new record")}, and write ${count(written, "summary", "summaries")}.`,
      !Number(written) && " A summary takes three related records.",
      Number(remaining) > 0 && ` This preview did not reach ${count(remaining, "more record")}.`,
    ),
    may("write") &&
      h(
        "div",
        "row",
        asking(
          "Consolidate now",
          { title: "Consolidate this scope?", text, verb: "Consolidate", run, after: () => go("knowledge/summaries") },
          "primary",
        ),
      ),
    paged({
      ...slices(summaries, 10),
      draw: (some) => some.map((summary) => summaryCard(visit, summary)),
      none: () => null,
    }).element,
  ];
}

/** A preview takes seconds in a large scope, so it waits to be asked for. @param {Visit} visit @returns {Child} */
export function render(visit) {
  const result = h("div", { class: "stack", "aria-live": "polite" });
  const preview = async () =>
    refill(
      result,
      outlook(visit, await call("DynamicsService/Consolidate", { scope: visit.scope, preview: true }, visit.signal)),
    );
  result.append(
    empty(
      "See what it would write",
      "A preview changes nothing, and calls no language model.",
      button("Preview", preview, "primary"),
    ),
  );
  return h(
    "div",
    "narrow",
    heading("Consolidation", "It links new records to related ones, and summarises each group."),
    result,
  );
}
