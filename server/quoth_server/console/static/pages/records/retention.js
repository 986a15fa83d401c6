// How well a record is remembered, and when it will have faded.

import { details, h, svg } from "../../core/dom.js";
import { day, local, moment } from "../../core/time.js";
import { count, percent } from "../../core/words.js";
import { at, plot } from "../../widgets/chart.js";

/** @type {Record<string, string>} */
const REASONS = {
  pinned: "it is pinned",
  important: "it is important",
  linked: "it is well linked",
  commitment: "it states an open commitment",
  fact: "it states a current fact",
  document: "it is a document",
};

/** @param {Wire<"Strength">} strength */
function curve({ curve: points, retention }) {
  const times = points.map(({ time }) => Date.parse(time));
  const [first, last] = [times[0], Math.max(...times, Date.now())];
  const x = (/** @type {number} */ time) => Math.max(0, time - first) / (last - first);
  const path = points.map((point, n) => `${x(times[n])},${1 - point.retention}`).join(" ");
  const area = svg("polygon", { points: `0,1 ${path} ${x(times[times.length - 1])},1` });
  const marks = [
    svg(
      "svg",
      { class: "curve", viewBox: "0 0 1 1", preserveAspectRatio: "none" },
      area,
      svg("polyline", { points: path }),
    ),
    svg("circle", { class: "now", cx: at(x(Date.now())), cy: at(1 - retention), r: 4 }, svg("title", {}, "Now")),
  ];
  const ticks = [first, last].map((time) => day(local(new Date(time))));
  return plot(`Retention over time, now ${percent(retention)}`, ticks, ["100%", "50%", "0%"], marks);
}

/** @param {Wire<"InspectResponse">} inspection @returns {Child} */
export function retention({ strength, kept_for, importance, importance_from }) {
  if (!strength) return null;
  const { uses, last_used_at, fades_at } = strength;
  return [
    strength.curve.length > 1 && curve(strength),
    details([
      ["Now", percent(strength.retention)],
      ["Used", last_used_at ? `${count(uses, "time")}, last on ${moment(last_used_at)}` : "never"],
      ["Fades", fades_at && `${day(fades_at)}, unless it is used`],
      ["Importance", `${percent(importance)} (${importance_from})`],
    ]),
    kept_for.length > 0 &&
      h(
        "p",
        "muted",
        `Forgetting spares it, because ${kept_for.map((reason) => REASONS[reason] ?? reason).join(" and ")}.`,
      ),
  ];
}
