// What a pack holds beside its quotes, and how the query was read.

import { definitionList, h, metaRow, preformatted, section } from "../../core/dom.js";
import { enumLabel, formatNumber } from "../../core/format.js";
import { formatDayRange } from "../../core/time.js";
import { copyButton } from "../../widgets/buttons.js";
import { factList } from "../../widgets/facts.js";
import { disclosure } from "../../widgets/layout.js";
import { conversationHref } from "../../widgets/quotes.js";
import { summaryCard } from "../../widgets/summary.js";

/**
 * Return the section with the prompt's size and text, and a button to copy it.
 * @param {Wire<"Pack">} pack
 * @param {number} budget
 */
export function promptSection(pack, budget) {
  return section(
    "Prompt",
    h(
      "div",
      "row between",
      h("span", "muted", `${formatNumber(pack.tokens)} of ${formatNumber(budget)} tokens`),
      copyButton("Copy prompt", pack.prompt, "small"),
    ),
    disclosure("Show the exact text", () => preformatted("Prompt", pack.prompt)),
  );
}

/**
 * Return the sections for a pack's facts, calculations, timeline and summaries, and for how its query was read.
 * @param {PageContext} context
 * @param {Wire<"Pack">} pack
 * @param {Child} [reading] A recall's `readingDetails`.
 * @returns {Child}
 */
export function packNotes(context, pack, reading) {
  const { facts, timeline, calculations, summaries, trace } = pack;
  const summaryCards = summaries.map((summary) => summaryCard(context, summary));
  return [
    facts.length > 0 && section("Facts", factList(facts)),
    calculations.length > 0 && section("Calculations", h("ul", "list", calculations.map(calculationItem))),
    timeline.length > 0 && section("Timeline", h("ol", "list", timeline.map(eventItem))),
    summaries.length > 0 && section("Summary", summaryCards),
    section(reading ? "How it was read" : "Time", reading, stageTimings(trace)),
  ];
}

/** @param {Wire<"Event">} event */
function eventItem({ text, first_day, last_day, precision, record_id, speaker }) {
  const when = `${precision === "PRECISION_SAID" ? "by " : ""}${formatDayRange(first_day, last_day)}`;
  return h("li", {}, h("a", { class: "statement", href: conversationHref(record_id) }, text), metaRow(when, speaker));
}

/** @param {Wire<"Calculation">} calculation */
function calculationItem({ operation, operands, result, unclear }) {
  return h(
    "li",
    {},
    h("p", "statement", result || unclear),
    metaRow(enumLabel(operation, "OPERATION"), ...operands.map(({ value }) => value)),
  );
}

/**
 * Return what the server took from a recall's query.
 * @param {Wire<"Reading">} reading
 */
export function readingDetails({ terms, speakers, first_day, last_day, intents }) {
  return definitionList([
    ["Words", terms.join(", ") || "none"],
    ["Speakers", speakers.join(", ")],
    ["Period", first_day && formatDayRange(first_day, last_day)],
    ["Intent", intents.map((intent) => enumLabel(intent, "INTENT")).join(", ")],
  ]);
}

/**
 * Return a recall's total time, which opens to show the time of each stage.
 * @param {Wire<"StageTiming">[]} trace
 */
function stageTimings(trace) {
  const formatMs = (/** @type {number} */ value) => `${value.toFixed(1)} ms`;
  const totalMs = trace.reduce((sum, { milliseconds }) => sum + milliseconds, 0);
  return disclosure(`Recalled in ${formatMs(totalMs)}`, () =>
    definitionList(trace.map(({ stage, milliseconds }) => [stage, formatMs(milliseconds)])),
  );
}
