// Charts over time. They are laid out in percentages, so they follow the page's width and their text keeps its size.

import { h, svg } from "../core/dom.js";
import { compact } from "../core/words.js";

/** @typedef {{name: string, colour: number | "bad", values: (number | undefined)[]}} Series */
/** @typedef {{label: string, steps: string[], series: Series[], shown?: (value: number) => string}} Chart */

/** @param {number} share */
export const at = (share) => `${(100 * share).toFixed(3)}%`;

/** A round number that is at least `value`, and whose half is round too. @param {number} value */
function ceiling(value) {
  const unit = 10 ** Math.floor(Math.log10(value || 1));
  return unit * ([2, 4, 6, 8].find((step) => step * unit >= value) ?? 10);
}

/**
 * Axes and a legend around some marks.
 * @param {string} label @param {string[]} ticks Spread evenly along the bottom. @param {string[]} levels From the top down.
 * @param {Child} marks @param {Pick<Series, "name" | "colour">[]} series
 */
export function plot(label, ticks, levels, marks, series = []) {
  const rules = levels.map((_, n) =>
    svg("line", { class: "rule", x2: "100%", y1: at(n / (levels.length - 1)), y2: at(n / (levels.length - 1)) }),
  );
  const spans = (/** @type {string} */ style, /** @type {string[]} */ texts) =>
    h(
      "div",
      { class: style, "aria-hidden": "true" },
      texts.map((text) => h("span", {}, text)),
    );
  const key = series.map(({ name, colour }) => h("li", {}, h("span", `swatch series-${colour}`), name));
  return h(
    "figure",
    "chart",
    spans("levels", levels),
    svg("svg", { role: "img", "aria-label": label }, rules, marks),
    spans("ticks", ticks),
    key.length > 1 && h("ul", "legend", key),
  );
}

/** @param {Chart} chart @param {number} most @param {(top: number) => Child} marks */
function stepped({ label, steps, series, shown = compact }, most, marks) {
  const top = ceiling(most);
  const tips = steps.map((step, n) => {
    const values = series.flatMap(({ name, values }) =>
      values[n] === undefined ? [] : `${name}: ${shown(values[n])}`,
    );
    return svg(
      "rect",
      { class: "tip", x: at(n / steps.length), width: at(1 / steps.length), height: "100%" },
      svg("title", {}, [step, ...values].join("\n")),
    );
  });
  const ticks = [0, steps.length >> 1, steps.length - 1].map((n) => steps[n]);
  return plot(`${label}, at most ${shown(most)}`, ticks, [top, top / 2, 0].map(shown), [marks(top), tips], series);
}

/** Stacked. @param {Chart} chart */
export function barChart(chart) {
  const { steps, series } = chart;
  const below = (/** @type {number} */ count, /** @type {number} */ n) =>
    series.slice(0, count).reduce((sum, { values }) => sum + (values[n] ?? 0), 0);
  return stepped(chart, Math.max(...steps.map((_, n) => below(series.length, n))), (top) =>
    series.map(({ colour, values }, layer) =>
      values.map((value = 0, n) =>
        svg("rect", {
          class: `series-${colour}`,
          x: at((n + 0.15) / steps.length),
          width: at(0.7 / steps.length),
          y: at(1 - below(layer + 1, n) / top),
          height: at(value / top),
        }),
      ),
    ),
  );
}

/** A step without a value leaves a gap. @param {Chart} chart */
export function lineChart(chart) {
  const x = (/** @type {number} */ n) => at((n + 0.5) / chart.steps.length);
  return stepped(
    chart,
    Math.max(0, ...chart.series.flatMap(({ values }) => values.map((value) => value ?? 0))),
    (top) =>
      chart.series.map(({ colour, values }) => {
        const marks = values.map((value, n) => {
          const before = values[n - 1];
          if (value === undefined) return null;
          const joint =
            before !== undefined &&
            svg("line", { x1: x(n - 1), y1: at(1 - before / top), x2: x(n), y2: at(1 - value / top) });
          return [joint, svg("circle", { cx: x(n), cy: at(1 - value / top), r: 2 })];
        });
        return svg("g", `line series-${colour}`, marks);
      }),
  );
}
