// The Summaries page: the summaries that consolidation has written.

import { callRpc } from "../../core/api.js";
import { h } from "../../core/dom.js";
import { linkButton } from "../../widgets/buttons.js";
import { pageHeading } from "../../widgets/layout.js";
import { emptyState } from "../../widgets/messages.js";
import { pagedList, pagesOfRpc } from "../../widgets/paged-list.js";
import { summaryCard } from "../../widgets/summary.js";

const PAGE_SIZE = 20;

/**
 * Draw the list of summaries.
 * @param {PageContext} context
 * @returns {Child}
 */
export function render(context) {
  const { scope, signal } = context;
  const previewLink = linkButton("Preview consolidation", "knowledge/consolidation");
  const list = pagedList({
    ...pagesOfRpc(
      (page_token) => callRpc("DynamicsService/ListSummaries", { scope, page_size: PAGE_SIZE, page_token }, signal),
      (page) => page.summaries,
    ),
    renderItems: (summaries) => summaries.map((summary) => summaryCard(context, summary)),
    renderEmpty: () =>
      emptyState("No summaries yet", "Consolidation writes one for each group of related records.", previewLink),
  });
  return h(
    "div",
    "narrow",
    pageHeading("Summaries", "What related records come to. Every line cites its source."),
    list.element,
  );
}
