// Facts as bars on a time axis.

import { h, svg } from "../../core/dom.js";
import { DAY_MS } from "../../core/time.js";
import { at } from "../../widgets/chart.js";
import { factHref, period, predication, standing, statement } from "../../widgets/facts.js";

/** @typedef {Wire<"Fact">} Fact */

const MOST_TICKS = 5;
const MONTH_STEPS = [1, 2, 3, 6, 12, 24, 60, 120, 240, 600, 1200];

/** @param {Fact} fact */
const isEpisode = (fact) => fact.kind === "FACT_KIND_EPISODE";

/** The times that the axis spans: all that the facts name, with a margin. @param {Fact[]} facts */
function extent(facts) {
  const times = facts.flatMap((fact) => [fact.valid_from, fact.valid_to].filter(Boolean).map(Date.parse));
  const [first, last] = [Math.min(...times), Math.max(...times)];
  const margin = Math.max(0.1 * (last - first), 35 * DAY_MS);
  return [first - margin / 2, last + 2 * margin];
}

/** Firsts of months or of years. @param {number} first @param {number} last */
function ticks(first, last) {
  const step = MONTH_STEPS.find((months) => (last - first) / (months * 30.5 * DAY_MS) <= MOST_TICKS) ?? 1200;
  const format = new Intl.DateTimeFormat(undefined, {
    year: "numeric",
    month: step < 12 ? "short" : undefined,
    timeZone: "UTC",
  });
  const year = new Date(first).getUTCFullYear();
  const found = [];
  for (let month = -((year * 12) % step); Date.UTC(year, month) < last; month += step)
    found.push(Date.UTC(year, month));
  return found.filter((time) => time > first).map((time) => ({ time, label: format.format(time) }));
}

/**
 * @param {string} entity @param {Fact[]} facts
 * @param {Fact[]} others The axis spans these too, so that it stays still while the facts are filtered.
 */
export function timeline(entity, facts, others) {
  const [first, last] = extent([...facts, ...others]);
  const x = (/** @type {number} */ time) => (time - first) / (last - first);
  const marks = ticks(first, last).filter(({ time }) => x(time) > 0.04 && x(time) < 0.96);
  const rules = () =>
    marks.map(({ time }) => svg("line", { class: "rule", x1: at(x(time)), x2: at(x(time)), y2: "100%" }));

  /** @param {Fact} fact */
  function bar(fact) {
    const from = x(Date.parse(fact.valid_from));
    const to = fact.valid_to ? x(Date.parse(fact.valid_to)) : 1;
    const style = fact.contested ? "contested" : fact.status === "FACT_STATUS_ACTIVE" ? "holds" : "ended";
    const lasting = !isEpisode(fact) && svg("line", { class: "span", x1: at(from), x2: at(to), y1: "50%", y2: "50%" });
    return svg(
      "svg",
      { class: style, "aria-hidden": "true" },
      rules(),
      lasting,
      svg("circle", { cx: at(from), cy: "50%", r: 5 }),
    );
  }
  /** @param {Fact} fact */
  function row(fact) {
    const link = h(
      "a",
      { class: "statement", href: factHref(fact) },
      fact.subject === entity ? predication(fact) : statement(fact),
    );
    return h("li", {}, h("div", {}, link, h("div", "meta", h("span", {}, period(fact)), standing(fact))), bar(fact));
  }

  const axis = svg(
    "svg",
    { "aria-hidden": "true" },
    marks.map(({ time, label }) => svg("text", { x: at(x(time)), y: "70%" }, label)),
  );
  const lastingFirst = facts.toSorted((a, b) => Number(isEpisode(a)) - Number(isEpisode(b)));
  const groups = Map.groupBy(lastingFirst, (fact) => `${fact.subject}\n${fact.predicate}`);
  const ordered = [...groups.values()].flatMap((own) =>
    own.toSorted((a, b) => Date.parse(a.valid_from) - Date.parse(b.valid_from)),
  );
  return h(
    "div",
    "timeline",
    h("div", "axis", h("span"), axis),
    h("ul", { "aria-label": "Facts over time" }, ordered.map(row)),
  );
}
