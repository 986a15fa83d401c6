// The Recall page: a question about the past, and its quotes as they stream in.

import { passiveRecall } from "../../core/api.js";
import { fill, h } from "../../core/dom.js";
import { formatCount, formatNumber } from "../../core/format.js";
import { countFilters } from "../../widgets/filters.js";
import { disclosure } from "../../widgets/layout.js";
import { emptyState, notice } from "../../widgets/messages.js";
import { isRelevant } from "../../widgets/quotes.js";
import { packNotes, promptSection, readingDetails } from "./pack.js";
import { questionForm, questionInput, requestOptions } from "./question.js";
import { quoteItem } from "./quote.js";
import { emptyScopeMessage, packColumns, packWarnings, resultsArea } from "./results.js";
import { signalBarScale, signalLegend } from "./signals.js";

const DEFAULT_BUDGET = 2000;
const INVITATION =
  "You get the words that were said, who said them and when, and why each was chosen. " +
  "Asking here does not count as a use of a memory.";

/**
 * Draw the question form and, if the address holds a question or a filter, begin the recall.
 * @param {PageContext} context
 * @returns {Child}
 */
export function render(context) {
  const { params } = context;
  const input = questionInput(params, {
    "aria-label": "Question",
    placeholder: "Ask what it remembers",
    maxlength: 8000,
  });
  const isAsked = params.q || countFilters(params);
  return [
    h("h1", "unseen", "Recall"),
    questionForm(params, { input, defaultBudget: DEFAULT_BUDGET }),
    isAsked ? resultsArea(context, streamResults) : emptyState("Every answer is a quote", INVITATION),
  ];
}

/**
 * Run the recall that the address describes, drawing its relevant quotes and its pack as they arrive.
 * @param {PageContext} context
 * @param {HTMLElement} results
 */
async function streamResults(context, results) {
  const { params, signal } = context;
  const request = { ...requestOptions(context, DEFAULT_BUDGET), query: params.q ?? "" };
  const question = params.q ? { query: params.q, asked_at: request.asked_at } : undefined;

  const progress = h("p", { class: "muted", role: "status" }, "Recalling…");
  const warnings = h("div");
  const quotes = h("ol", "quotes");
  const rest = h("div");
  const columns = packColumns(h("div", "row between", progress, question && signalLegend()), warnings, quotes, rest);
  fill(results, columns.element);

  /** @type {Wire<"Reading"> | undefined} */
  let firstReading;
  /** @type {HTMLElement[]} */
  let lessRelevant = [];
  let quoteCount = 0; // Zero until the first batch of a pack.
  let barScale = 1;

  for await (const { reading, evidence: batch, pack } of passiveRecall(request, signal)) {
    firstReading ??= reading;
    if (batch && !quoteCount) {
      fill(quotes); // A draft gives way to the final pack.
      lessRelevant = [];
      barScale = signalBarScale(batch.evidence); // The first batch holds the best quotes.
    }
    for (const evidence of batch?.evidence ?? []) {
      quoteCount++;
      const item = quoteItem(evidence, { number: quoteCount, barScale, question, showsReason: Boolean(question) });
      if (isRelevant(evidence)) quotes.append(item);
      else lessRelevant.push(item);
    }

    if (!pack) continue;
    if (!pack.prompt && !pack.draft) return fill(results, await explainEmptyPack(context));
    quoteCount = 0;
    const shownCount = quotes.childElementCount;
    fill(progress, formatCount(shownCount, question ? "relevant quote" : "quote"));
    if (pack.draft) progress.append(" so far. Looking more closely…");
    fill(warnings, packWarnings(pack, params), !pack.draft && matchWarning(pack, shownCount));
    fill(rest, lessRelevant.length > 0 && lessRelevantQuotes(lessRelevant));
    fill(columns.prompt, promptSection(pack, request.budget));
    fill(columns.notes, packNotes(context, pack, firstReading && readingDetails(firstReading)));
  }
}

/**
 * @param {Wire<"Pack">} pack
 * @param {number} relevantCount
 * @returns {Child}
 */
function matchWarning(pack, relevantCount) {
  if (!relevantCount) return notice("warn", "Nothing that was said seems to bear on this.");
  return pack.weak && notice("warn", "Nothing matched well. These are the closest there are.");
}

/** @param {HTMLElement[]} items */
function lessRelevantQuotes(items) {
  const label = `Show ${formatNumber(items.length)} less relevant`;
  return disclosure(label, () => h("ol", "quotes", items), "rest");
}

/**
 * Return the message that says why a pack is empty.
 * @param {PageContext} context
 */
async function explainEmptyPack(context) {
  const advice = countFilters(context.params)
    ? "No record passes these filters. Loosen them, and ask again."
    : "Try including archived records, or import some under Records.";
  return (await emptyScopeMessage(context)) ?? emptyState("Nothing to quote", advice);
}
