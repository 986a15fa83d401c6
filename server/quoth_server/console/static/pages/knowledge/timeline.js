// Facts as bars on a time axis.

import { h, svg } from "../../core/dom.js";
import { DAY_MS } from "../../core/time.js";
import { svgPercent } from "../../widgets/chart.js";
import { factHref, factStatement, factStatusBadge, predicateAndValue, validityPeriod } from "../../widgets/facts.js";

/** @typedef {Wire<"Fact">} Fact */

const MAX_TICKS = 5;
const MAX_MONTH_STEP = 1200;
const MONTH_STEPS = [1, 2, 3, 6, 12, 24, 60, 120, 240, 600, MAX_MONTH_STEP];
const DAYS_PER_MONTH = 30.5;
const MIN_MARGIN_MS = 35 * DAY_MS;
// A tick is drawn only between these shares of the axis, so that its label has room.
const MIN_TICK_X = 0.04;
const MAX_TICK_X = 0.96;

/**
 * Return a timeline with a bar for each fact.
 * @param {string} entity The subject that the page is about, which the rows need not repeat.
 * @param {Fact[]} facts
 * @param {Fact[]} otherFacts The axis spans these too, so that it stays still while the facts are filtered.
 */
export function factTimeline(entity, facts, otherFacts) {
  const [axisStart, axisEnd] = axisRange([...facts, ...otherFacts]);
  const toX = (/** @type {number} */ time) => (time - axisStart) / (axisEnd - axisStart);
  const ticks = axisTicks(axisStart, axisEnd)
    .map(({ time, label }) => ({ x: toX(time), label }))
    .filter(({ x }) => x > MIN_TICK_X && x < MAX_TICK_X);

  /** @param {Fact} fact */
  function factBar(fact) {
    const start = svgPercent(toX(Date.parse(fact.valid_from)));
    const end = svgPercent(fact.valid_to ? toX(Date.parse(fact.valid_to)) : 1);
    const gridLines = ticks.map(({ x }) =>
      svg("line", { class: "rule", x1: svgPercent(x), x2: svgPercent(x), y2: "100%" }),
    );
    const span = !isEpisode(fact) && svg("line", { class: "span", x1: start, x2: end, y1: "50%", y2: "50%" });
    const dot = svg("circle", { cx: start, cy: "50%", r: 5 });
    return svg("svg", { class: barClass(fact), "aria-hidden": "true" }, gridLines, span, dot);
  }

  /** @param {Fact} fact */
  function factRow(fact) {
    const text = fact.subject === entity ? predicateAndValue(fact) : factStatement(fact);
    const link = h("a", { class: "statement", href: factHref(fact) }, text);
    const details = h("div", "meta", h("span", {}, validityPeriod(fact)), factStatusBadge(fact));
    return h("li", {}, h("div", {}, link, details), factBar(fact));
  }

  const labels = ticks.map(({ x, label }) => svg("text", { x: svgPercent(x), y: "70%" }, label));
  return h(
    "div",
    "timeline",
    h("div", "axis", h("span"), svg("svg", { "aria-hidden": "true" }, labels)),
    h("ul", { "aria-label": "Facts over time" }, inRowOrder(facts).map(factRow)),
  );
}

/** @param {Fact} fact */
function isEpisode(fact) {
  return fact.kind === "FACT_KIND_EPISODE";
}

/** @param {Fact} fact */
function barClass(fact) {
  if (fact.contested) return "contested";
  return fact.status === "FACT_STATUS_ACTIVE" ? "holds" : "ended";
}

/**
 * Return facts grouped by subject and predicate, each group in order of time, with the episodes last.
 * @param {Fact[]} facts
 */
function inRowOrder(facts) {
  const episodesLast = facts.toSorted((a, b) => Number(isEpisode(a)) - Number(isEpisode(b)));
  const groups = Map.groupBy(episodesLast, (fact) => `${fact.subject}\n${fact.predicate}`);
  return [...groups.values()].flatMap((group) =>
    group.toSorted((a, b) => Date.parse(a.valid_from) - Date.parse(b.valid_from)),
  );
}

/**
 * Return the first and the last time of the axis: all the times that the facts name, with a margin.
 * @param {Fact[]} facts
 */
function axisRange(facts) {
  const times = facts.flatMap((fact) => [fact.valid_from, fact.valid_to].filter(Boolean).map(Date.parse));
  const first = Math.min(...times);
  const last = Math.max(...times);
  const margin = Math.max(0.1 * (last - first), MIN_MARGIN_MS);
  return [first - margin / 2, last + 2 * margin];
}

/**
 * Return the first days of some months or years between two times, each with its label.
 * @param {number} start
 * @param {number} end
 */
function axisTicks(start, end) {
  const givesFewTicks = (/** @type {number} */ months) =>
    (end - start) / (months * DAYS_PER_MONTH * DAY_MS) <= MAX_TICKS;
  const step = MONTH_STEPS.find(givesFewTicks) ?? MAX_MONTH_STEP;
  const format = new Intl.DateTimeFormat(undefined, {
    year: "numeric",
    month: step < 12 ? "short" : undefined,
    timeZone: "UTC",
  });

  // Begin at a whole number of steps from the year 0, so that ticks fall on round years.
  const year = new Date(start).getUTCFullYear();
  const firstMonth = -((year * 12) % step);
  const ticks = [];
  for (let month = firstMonth; Date.UTC(year, month) < end; month += step) {
    const time = Date.UTC(year, month);
    if (time > start) ticks.push({ time, label: format.format(time) });
  }
  return ticks;
}
