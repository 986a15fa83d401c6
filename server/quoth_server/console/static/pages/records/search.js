// The records that match some words. It is a recall, so it finds them by meaning too.

import { recall } from "../../core/api.js";
import { badge, h } from "../../core/dom.js";
import { filterOf } from "../../widgets/filters.js";
import { paged } from "../../widgets/paged.js";
import { attribution, conversationLink, words } from "../../widgets/quotes.js";
import { empty, notice } from "../../widgets/states.js";

const BUDGET = 1000;

/** @param {Wire<"Evidence">} evidence */
function hit(evidence) {
  const open = conversationLink(evidence.record_id, evidence);
  return h(
    "li",
    "citation",
    words([evidence.start > 0 && "…", evidence.text]),
    attribution(evidence, evidence.archived && badge("archived", "warn"), open),
  );
}

/** @param {Visit} visit */
export function search({ scope, params, signal }) {
  const request = {
    scopes: [scope],
    query: params.q,
    filter: filterOf(params),
    include_archived: params.state !== "current",
  };
  const seen = new Set();
  let weak = false;
  return paged({
    // A recall has no pages. Each further one is what a budget twice as large adds.
    async load(token) {
      const budget = Number(token) || BUDGET;
      /** @type {Wire<"Evidence">[]} */
      const found = [];
      for await (const { evidence, pack } of recall({ ...request, budget }, signal)) {
        found.push(...(evidence?.evidence ?? []));
        weak = pack?.weak ?? weak;
      }
      if (!token) seen.clear();
      const fresh = found.filter(({ record_id }) => !seen.has(record_id) && seen.add(record_id));
      return [fresh, fresh.length && budget < 50_000 ? String(2 * budget) : ""];
    },
    draw: (/** @type {Wire<"Evidence">[]} */ hits) => [
      weak && notice("warn", "Nothing matched well. These are the closest there are."),
      ["pinned", "archived"].includes(params.state) &&
        notice("plain", `A search covers all records, not only the ${params.state} ones.`),
      h("h2", "day", "Best matches"),
      h("ol", "citations", hits.map(hit)),
    ],
    none: () => empty("No record matches", "Loosen the filters, or try other words."),
  });
}
