// What a pack holds beside its quotes, and how the query was read.

import { details, h, meta, section, verbatim } from "../../core/dom.js";
import { days } from "../../core/time.js";
import { named, number } from "../../core/words.js";
import { copyButton } from "../../widgets/actions.js";
import { disclosure } from "../../widgets/disclosure.js";
import { factList } from "../../widgets/facts.js";
import { conversationHref } from "../../widgets/quotes.js";
import { summaryCard } from "../../widgets/summary.js";

/** @param {Wire<"Event">} event */
function happening({ text, first_day, last_day, precision, record_id, speaker }) {
  const when = `${precision === "PRECISION_SAID" ? "by " : ""}${days(first_day, last_day)}`;
  return h("li", {}, h("a", { class: "statement", href: conversationHref(record_id) }, text), meta(when, speaker));
}

/** @param {Wire<"Calculation">} calculation */
function calculated({ operation, operands, result, unclear }) {
  return h(
    "li",
    {},
    h("p", "statement", result || unclear),
    meta(named(operation, "OPERATION"), ...operands.map(({ value }) => value)),
  );
}

/** @param {Wire<"Reading">} reading */
function understood({ terms, speakers, first_day, last_day, intents }) {
  return details([
    ["Words", terms.join(", ") || "none"],
    ["Speakers", speakers.join(", ")],
    ["Period", first_day && days(first_day, last_day)],
    ["Intent", intents.map((intent) => named(intent, "INTENT")).join(", ")],
  ]);
}

/** @param {Wire<"Pack">} pack @param {number} budget */
export function promptSection(pack, budget) {
  return section(
    "Prompt",
    h(
      "div",
      "row between",
      h("span", "muted", `${number(pack.tokens)} of ${number(budget)} tokens`),
      copyButton("Copy prompt", pack.prompt, "small"),
    ),
    disclosure("Show the exact text", () => verbatim("Prompt", pack.prompt)),
  );
}

/** @param {Visit} visit @param {Wire<"Pack">} pack @param {Wire<"Reading"> | undefined} reading @returns {Child} */
export function packNotes(visit, pack, reading) {
  const { facts, timeline, calculations, summaries, trace } = pack;
  const milliseconds = (/** @type {number} */ value) => `${value.toFixed(1)} ms`;
  const took = milliseconds(trace.reduce((sum, stage) => sum + stage.milliseconds, 0));
  return [
    facts.length > 0 && section("Facts", factList(facts)),
    calculations.length > 0 && section("Calculations", h("ul", "list", calculations.map(calculated))),
    timeline.length > 0 && section("Timeline", h("ol", "list", timeline.map(happening))),
    summaries.length > 0 &&
      section(
        "Summary",
        summaries.map((summary) => summaryCard(visit, summary)),
      ),
    section(
      "How it was read",
      reading && understood(reading),
      disclosure(`Recalled in ${took}`, () =>
        details(trace.map((stage) => [stage.stage, milliseconds(stage.milliseconds)])),
      ),
    ),
  ];
}
