// How well a record is remembered, and when it will have faded.

import { definitionList, h, svg } from "../../core/dom.js";
import { formatCount, formatPercent } from "../../core/format.js";
import { formatDay, formatLocalTime, toLocalRfc3339 } from "../../core/time.js";
import { chartFrame, svgPercent } from "../../widgets/chart.js";

/** @type {Record<string, string>} */
const SPARING_REASONS = {
  pinned: "it is pinned",
  important: "it is important",
  linked: "it is well linked",
  commitment: "it states an open commitment",
  fact: "it states a current fact",
  document: "it is a document",
  instruction: "it may give a standing instruction",
  constraint: "it may state a constraint",
};

/**
 * Return a record's retention curve, its figures, and why forgetting spares it if it does.
 * @param {Wire<"InspectResponse">} inspection
 * @returns {Child}
 */
export function retentionDetails({ strength, kept_for, importance, importance_from }) {
  if (!strength) return null;
  const { uses, last_used_at, fades_at } = strength;
  const reasons = kept_for.map((reason) => SPARING_REASONS[reason] ?? reason);
  return [
    strength.curve.length > 1 && retentionCurve(strength),
    definitionList([
      ["Now", formatPercent(strength.retention)],
      ["Used", last_used_at ? `${formatCount(uses, "time")}, last on ${formatLocalTime(last_used_at)}` : "never"],
      ["Fades", fades_at && `${formatDay(fades_at)}, unless it is used`],
      ["Importance", `${formatPercent(importance)} (${importance_from})`],
    ]),
    kept_for.length > 0 && h("p", "muted", `Forgetting spares it, because ${reasons.join(" and ")}.`),
  ];
}

/**
 * Return the chart of retention over time, with a dot at the present.
 * @param {Wire<"Strength">} strength
 */
function retentionCurve({ curve, retention }) {
  const times = curve.map(({ time }) => Date.parse(time));
  const axisStart = times[0];
  const axisEnd = Math.max(...times, Date.now());
  const toX = (/** @type {number} */ time) => Math.max(0, time - axisStart) / (axisEnd - axisStart);

  const points = curve.map((point, index) => `${toX(times[index])},${1 - point.retention}`).join(" ");
  const area = svg("polygon", { points: `0,1 ${points} ${toX(times[times.length - 1])},1` });
  const line = svg("polyline", { points });
  const dotAttributes = { class: "now", cx: svgPercent(toX(Date.now())), cy: svgPercent(1 - retention), r: 4 };

  return chartFrame({
    label: `Retention over time, now ${formatPercent(retention)}`,
    xLabels: [axisStart, axisEnd].map((time) => formatDay(toLocalRfc3339(new Date(time)))),
    yLabels: ["100%", "50%", "0%"],
    marks: [
      svg("svg", { class: "curve", viewBox: "0 0 1 1", preserveAspectRatio: "none" }, area, line),
      svg("circle", dotAttributes, svg("title", {}, "Now")),
    ],
  });
}
