// A query, and its quotes as they stream.

import { go } from "../../core/address.js";
import { call, recall } from "../../core/api.js";
import { fill, h } from "../../core/dom.js";
import { status } from "../../core/session.js";
import { day, dayEnd, local } from "../../core/time.js";
import { count } from "../../core/words.js";
import { checkbox, form, input, submit } from "../../widgets/fields.js";
import { filterFields, filterOf, filtersSet } from "../../widgets/filters.js";
import { abandoned, empty, failed, notice } from "../../widgets/states.js";
import { packNotes, promptSection } from "./pack.js";
import { quote } from "./quote.js";
import { legend, reach } from "./signals.js";

const BUDGET = 2000;

/** @param {Params} params */
function question(params) {
  const { reranker, language_models } = status();
  const query = {
    name: "q",
    type: "search",
    value: params.q,
    maxlength: 8000,
    autocomplete: "off",
    "aria-label": "Question",
  };
  return form(
    { class: "question", role: "search" },
    (values) => go("ask", values),
    h(
      "div",
      "query",
      h("input", { ...query, placeholder: "Ask what it remembers", "data-focus": !params.q }),
      submit("Ask"),
    ),
    h(
      "div",
      "options",
      input("Budget in tokens", "budget", {
        type: "number",
        min: 64,
        max: 100_000,
        value: params.budget,
        placeholder: BUDGET,
      }),
      input("As of", "as_of", { type: "date", value: params.as_of }),
      checkbox("Include archived", "archived", Boolean(params.archived)),
      (reranker || language_models.planner) && checkbox("Thorough", "thorough", Boolean(params.thorough)),
      filterFields(params),
    ),
  );
}

/** Why a pack is empty. @param {Visit} visit */
async function nothing({ scope, params, signal }) {
  const { records } = await call("MemoryService/ListRecords", { scope, page_size: 1 }, signal);
  if (!records.length)
    return empty("This scope has no records", "Check its name, at the top, or import some under Records.");
  const advice = filtersSet(params)
    ? "No record passes these filters. Loosen them, and ask again."
    : "Try including archived records, or import some under Records.";
  return empty("Nothing to quote", advice);
}

/** @param {Visit} visit @param {HTMLElement} results */
async function answer(visit, results) {
  const { scope, params, signal } = visit;
  const asked = { query: params.q ?? "", asked_at: dayEnd(params.as_of) || local(new Date()) };
  const budget = Number(params.budget) || BUDGET;
  const progress = h("p", { class: "muted", role: "status" }, "Recalling…");
  const [warnings, quotes] = [h("div"), h("ol", "quotes")];
  // The prompt comes first, so that neither a phone nor a keyboard has to pass every quote to copy it.
  const prompt = h("aside", { "aria-label": "The prompt" });
  const notes = h("aside", { "aria-label": "About this pack" });
  fill(
    results,
    h(
      "div",
      "columns pack",
      prompt,
      h("div", {}, h("div", "row between", progress, asked.query && legend()), warnings, quotes),
      notes,
    ),
  );

  const effort = params.thorough && asked.query ? "EFFORT_THOROUGH" : "EFFORT_FAST";
  const request = {
    scopes: [scope],
    ...asked,
    budget,
    effort,
    filter: filterOf(params),
    include_archived: Boolean(params.archived),
    explain: true,
  };
  /** @type {Wire<"Reading"> | undefined} */
  let understood;
  let longest = 0; // Bars are drawn to the scale of the first batch, which holds the best quotes.
  for await (const { reading, evidence: batch, pack } of recall(request, signal)) {
    understood ??= reading;
    if (batch) {
      if (!longest) fill(quotes); // A draft gives way to the final pack.
      longest ||= Math.max(1, ...batch.evidence.map(reach));
      quotes.append(...batch.evidence.map((evidence) => quote(evidence, asked, longest)));
    }
    if (!pack) continue;
    if (!pack.prompt && !pack.draft) return fill(results, await nothing(visit));
    longest = 0;
    fill(progress, count(quotes.childElementCount, "quote"), pack.draft && " so far. Looking more closely…");
    fill(prompt, promptSection(pack, budget));
    fill(notes, packNotes(visit, pack, understood));
    fill(
      warnings,
      params.as_of &&
        notice(
          "plain",
          `Facts and dates are read as of ${day(params.as_of)}. To leave out later quotes, filter by “Said up to”.`,
        ),
      pack.weak && notice("warn", "Nothing matched well. These are the closest there are."),
      Number(pack.unindexed) > 0 &&
        notice("plain", `Still indexing ${count(pack.unindexed, "record")}, found for now only by words.`),
    );
  }
}

/** @param {Visit} visit @returns {Child} */
export function render(visit) {
  const results = h("div", "results");
  if (visit.params.q || filtersSet(visit.params)) {
    results.ariaBusy = "true";
    answer(visit, results)
      .catch((error) => abandoned(error) || fill(results, failed(error, visit.reload)))
      .finally(() => results.removeAttribute("aria-busy"));
  } else {
    const advice =
      "You get what an agent would get: the words that were said, who said them and when, and why each was chosen. Asking here does not count as a use of a memory.";
    fill(results, empty("Every answer is a quote", advice));
  }
  return [h("h1", "unseen", "Ask"), question(visit.params), results];
}
