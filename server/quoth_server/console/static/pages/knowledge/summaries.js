import { call } from "../../core/api.js";
import { h } from "../../core/dom.js";
import { linkButton } from "../../widgets/actions.js";
import { heading } from "../../widgets/heading.js";
import { paged, pagesOf } from "../../widgets/paged.js";
import { empty } from "../../widgets/states.js";
import { summaryCard } from "../../widgets/summary.js";

/** @param {Visit} visit @returns {Child} */
export function render(visit) {
  const { scope, signal } = visit;
  const preview = linkButton("Preview consolidation", "knowledge/consolidation");
  const list = paged({
    ...pagesOf(
      (page_token) => call("DynamicsService/ListSummaries", { scope, page_size: 20, page_token }, signal),
      (page) => page.summaries,
    ),
    draw: (summaries) => summaries.map((summary) => summaryCard(visit, summary)),
    none: () => empty("No summaries yet", "Consolidation writes one for each group of related records.", preview),
  });
  return h(
    "div",
    "narrow",
    heading("Summaries", "What related records come to. Every line cites its source."),
    list.element,
  );
}
