// Why a quote ranks where it does: its signals as one bar, which opens into a table.

import { h, svg } from "../../core/dom.js";
import { spaced } from "../../core/words.js";
import { disclosure } from "../../widgets/disclosure.js";

// The ranker has about thirty signals, which is too many colours. One that is not listed counts as wording.
const FAMILIES = [
  { name: "Words", signals: ["words", "coverage", "lookup_match", "assisted_words"] },
  { name: "Meaning", signals: ["meaning", "on_topic", "reranker"] },
  { name: "Speaker", signals: ["speaker", "other_people", "assistant"] },
  { name: "Time", signals: ["period", "after_period", "time_words", "time_words_asked"] },
  {
    name: "Context",
    signals: [
      "window_words",
      "assisted_window_words",
      "session_words",
      "words_before",
      "words_after",
      "window_meaning",
      "session_meaning",
      "answers",
    ],
  },
  { name: "Use", signals: ["activation", "importance", "feedback", "association"] },
  { name: "Wording", signals: [] },
];

/** @param {Wire<"Signal">} signal */
const familyOf = ({ name }) => FAMILIES.findIndex(({ signals }) => signals.includes(name) || !signals.length);

/** What each family adds to a score, or takes from it. @param {Wire<"Signal">[]} signals */
function shares(signals) {
  const sums = FAMILIES.map(() => 0);
  for (const signal of signals) sums[familyOf(signal)] += signal.contribution;
  return sums;
}

/** The length of a quote's bar, in points of score. @param {Wire<"Evidence">} evidence */
export function reach({ signals }) {
  return shares(signals).reduce((sum, share) => sum + Math.max(0, share), 0);
}

/** @param {number} family */
const swatch = (family) => h("span", `swatch series-${family}`);

export function legend() {
  const against = h("li", {}, h("span", "swatch against"), "Taken off");
  return h(
    "ul",
    { class: "legend", "aria-label": "Kinds of signal" },
    FAMILIES.map(({ name }, n) => h("li", {}, swatch(n), name)),
    against,
  );
}

/** @param {Wire<"Signal">[]} signals */
function breakdown(signals) {
  const row = (/** @type {Wire<"Signal">} */ signal) =>
    h(
      "tr",
      {},
      h("th", { scope: "row" }, swatch(familyOf(signal)), spaced(signal.name)),
      h("td", {}, signal.value.toFixed(2)),
      h("td", {}, `${signal.contribution < 0 ? "−" : "+"}${Math.abs(signal.contribution).toFixed(2)}`),
    );
  const head = h(
    "tr",
    {},
    ["Signal", "Value", "Adds"].map((name) => h("th", { scope: "col" }, name)),
  );
  return h("table", "breakdown", h("thead", {}, head), h("tbody", {}, signals.map(row)));
}

/** @param {Wire<"Evidence">} evidence @param {number} longest The reach that fills the bar. */
export function signalBar(evidence, longest) {
  const across = (/** @type {number} */ points) => `${(100 * points) / longest}%`;
  let end = 0;
  const parts = shares(evidence.signals).map((share, n) => {
    if (share <= 0) return null;
    end += share;
    const title = svg("title", {}, `${FAMILIES[n].name} +${share.toFixed(2)}`);
    return svg("rect", { class: `series-${n}`, x: across(end - share), width: across(share), height: "100%" }, title);
  });
  const score = Math.min(end, Math.max(0, evidence.score));
  const against = svg("rect", { class: "against", x: across(score), width: across(end - score), height: "100%" });
  const label = [
    svg("svg", { class: "signals", "aria-hidden": "true" }, parts, against),
    h("span", "unseen", "Signals of the score "),
    evidence.score.toFixed(1),
  ];
  return disclosure(label, () => breakdown(evidence.signals), "why");
}
