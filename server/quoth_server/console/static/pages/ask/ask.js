// The Ask page: a query, and its quotes as they stream in.

import { callRpc, passiveRecall } from "../../core/api.js";
import { fill, h } from "../../core/dom.js";
import { formatCount } from "../../core/format.js";
import { navigate } from "../../core/navigation.js";
import { serverStatus } from "../../core/session.js";
import { endOfDay, formatDay, toLocalRfc3339 } from "../../core/time.js";
import { countFilters, filterFields, filterFromParams } from "../../widgets/filters.js";
import { checkbox, form, inputField, submitButton } from "../../widgets/forms.js";
import { emptyState, isAbortError, loadFailure, notice } from "../../widgets/messages.js";
import { packNotes, promptSection } from "./pack.js";
import { quoteItem } from "./quote.js";
import { signalBarLength, signalLegend } from "./signals.js";

const DEFAULT_BUDGET = 2000;

/**
 * Draw the question form and, if the address holds a question or a filter, begin the recall.
 * @param {PageContext} context
 * @returns {Child}
 */
export function render(context) {
  const results = h("div", "results");
  if (context.params.q || countFilters(context.params)) {
    results.ariaBusy = "true";
    streamResults(context, results)
      .catch((error) => {
        if (!isAbortError(error)) fill(results, loadFailure(error, context.reload));
      })
      .finally(() => results.removeAttribute("aria-busy"));
  } else {
    const advice =
      "You get what an agent would get: the words that were said, who said them and when, and why each was chosen. " +
      "Asking here does not count as a use of a memory.";
    fill(results, emptyState("Every answer is a quote", advice));
  }
  return [h("h1", "unseen", "Ask"), questionForm(context.params), results];
}

/** @param {Params} params */
function questionForm(params) {
  const { reranker, language_models } = serverStatus();
  const offersThorough = Boolean(reranker || language_models.planner);
  const queryInput = h("input", {
    name: "q",
    type: "search",
    value: params.q,
    maxlength: 8000,
    autocomplete: "off",
    "aria-label": "Question",
    placeholder: "Ask what it remembers",
    "data-focus": !params.q,
  });
  const budgetAttributes = { type: "number", min: 64, max: 100_000, value: params.budget, placeholder: DEFAULT_BUDGET };
  const options = [
    inputField("Budget in tokens", "budget", budgetAttributes),
    inputField("As of", "as_of", { type: "date", value: params.as_of }),
    checkbox("Include archived", "archived", Boolean(params.archived)),
    offersThorough && checkbox("Thorough", "thorough", Boolean(params.thorough)),
    filterFields(params),
  ];

  return form(
    { class: "question", role: "search" },
    (values) => navigate("ask", values),
    h("div", "query", queryInput, submitButton("Ask")),
    h("div", "options", options),
  );
}

/**
 * Run the recall that the address describes, drawing its quotes and its pack as they arrive.
 * @param {PageContext} context
 * @param {HTMLElement} results
 */
async function streamResults(context, results) {
  const { scope, params, signal } = context;
  const question = { query: params.q ?? "", asked_at: endOfDay(params.as_of) || toLocalRfc3339(new Date()) };
  const budget = Number(params.budget) || DEFAULT_BUDGET;

  const progress = h("p", { class: "muted", role: "status" }, "Recalling…");
  const warnings = h("div");
  const quotes = h("ol", "quotes");
  const prompt = h("aside", { "aria-label": "The prompt" });
  const notes = h("aside", { "aria-label": "About this pack" });
  const quoteColumn = h(
    "div",
    {},
    h("div", "row between", progress, question.query && signalLegend()),
    warnings,
    quotes,
  );
  // The prompt comes first, so that neither a phone nor a keyboard has to pass every quote to copy it.
  fill(results, h("div", "columns pack", prompt, quoteColumn, notes));

  const request = {
    scopes: [scope],
    ...question,
    budget,
    effort: params.thorough && question.query ? "EFFORT_THOROUGH" : "EFFORT_FAST",
    filter: filterFromParams(params),
    include_archived: Boolean(params.archived),
    explain: true,
  };
  /** @type {Wire<"Reading"> | undefined} */
  let firstReading;
  let barScale = 0; // Zero until the first batch of a pack.

  for await (const { reading, evidence: batch, pack } of passiveRecall(request, signal)) {
    firstReading ??= reading;
    if (batch) {
      if (!barScale) {
        fill(quotes); // A draft gives way to the final pack.
        // Bars are drawn to the scale of the first batch, which holds the best quotes.
        barScale = Math.max(1, ...batch.evidence.map(signalBarLength));
      }
      quotes.append(...batch.evidence.map((evidence) => quoteItem(evidence, question, barScale)));
    }

    if (!pack) continue;
    if (!pack.prompt && !pack.draft) return fill(results, await explainEmptyPack(context));
    barScale = 0;
    fill(progress, formatCount(quotes.childElementCount, "quote"), pack.draft && " so far. Looking more closely…");
    fill(prompt, promptSection(pack, budget));
    fill(notes, packNotes(context, pack, firstReading));
    fill(warnings, packWarnings(pack, params.as_of));
  }
}

/**
 * @param {Wire<"Pack">} pack
 * @param {string | undefined} asOf
 * @returns {Child}
 */
function packWarnings(pack, asOf) {
  const laterQuotesAdvice = "To leave out later quotes, filter by “Said up to”.";
  return [
    asOf && notice("plain", `Facts and dates are read as of ${formatDay(asOf)}. ${laterQuotesAdvice}`),
    pack.weak && notice("warn", "Nothing matched well. These are the closest there are."),
    Number(pack.unindexed) > 0 &&
      notice("plain", `Still indexing ${formatCount(pack.unindexed, "record")}, found for now only by words.`),
  ];
}

/**
 * Return the message that says why a pack is empty.
 * @param {PageContext} context
 */
async function explainEmptyPack({ scope, params, signal }) {
  const { records } = await callRpc("MemoryService/ListRecords", { scope, page_size: 1 }, signal);
  if (!records.length) {
    return emptyState("This scope has no records", "Check its name, at the top, or import some under Records.");
  }
  const advice = countFilters(params)
    ? "No record passes these filters. Loosen them, and ask again."
    : "Try including archived records, or import some under Records.";
  return emptyState("Nothing to quote", advice);
}
