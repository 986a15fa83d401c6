// Charts over time. They are laid out in percentages, so they follow the page's width and their text keeps its size.

import { h, svg } from "../core/dom.js";
import { formatCompact } from "../core/format.js";

/**
 * One line or one layer of bars, with a value for each step.
 * @typedef {{name: string, colour: number | "bad", values: (number | undefined)[]}} Series
 */

/**
 * What a chart shows. `steps` are the labels of the points in time.
 * @typedef {{label: string, steps: string[], series: Series[], formatValue?: (value: number) => string}} Chart
 */

// A bar's width, and the gap on each side of it, as shares of its step.
const BAR_WIDTH = 0.7;
const BAR_MARGIN = 0.15;

/**
 * Return a share from 0 to 1 as an SVG coordinate or length.
 * @param {number} share
 */
export function svgPercent(share) {
  return `${(100 * share).toFixed(3)}%`;
}

/**
 * Return a chart of stacked bars.
 * @param {Chart} chart
 */
export function barChart(chart) {
  const { steps, series } = chart;

  /**
   * @param {number} layerCount
   * @param {number} step
   */
  function stackHeight(layerCount, step) {
    return series.slice(0, layerCount).reduce((sum, { values }) => sum + (values[step] ?? 0), 0);
  }

  const maxValue = Math.max(...steps.map((_, step) => stackHeight(series.length, step)));
  const axisMax = roundUpForAxis(maxValue);
  const bars = series.map(({ colour, values }, layer) =>
    values.map((value = 0, step) =>
      svg("rect", {
        class: `series-${colour}`,
        x: svgPercent((step + BAR_MARGIN) / steps.length),
        width: svgPercent(BAR_WIDTH / steps.length),
        y: svgPercent(1 - stackHeight(layer + 1, step) / axisMax),
        height: svgPercent(value / axisMax),
      }),
    ),
  );
  return steppedChart(chart, maxValue, bars);
}

/**
 * Return a chart of lines. A step without a value leaves a gap.
 * @param {Chart} chart
 */
export function lineChart(chart) {
  const allValues = chart.series.flatMap(({ values }) => values.map((value) => value ?? 0));
  const maxValue = Math.max(0, ...allValues);
  const axisMax = roundUpForAxis(maxValue);
  const x = (/** @type {number} */ step) => svgPercent((step + 0.5) / chart.steps.length);
  const y = (/** @type {number} */ value) => svgPercent(1 - value / axisMax);

  const lines = chart.series.map(({ colour, values }) => {
    const marks = values.map((value, step) => {
      if (value === undefined) return null;
      const previous = values[step - 1];
      const segment =
        previous !== undefined && svg("line", { x1: x(step - 1), y1: y(previous), x2: x(step), y2: y(value) });
      return [segment, svg("circle", { cx: x(step), cy: y(value), r: 2 })];
    });
    return svg("g", `line series-${colour}`, marks);
  });
  return steppedChart(chart, maxValue, lines);
}

/**
 * Return some marks with axes around them, and a legend if there are several series.
 * @param {object} chart
 * @param {string} chart.label
 * @param {string[]} chart.xLabels Spread evenly along the bottom.
 * @param {string[]} chart.yLabels From the top down.
 * @param {Child} chart.marks
 * @param {Pick<Series, "name" | "colour">[]} [chart.series]
 */
export function chartFrame({ label, xLabels, yLabels, marks, series = [] }) {
  const gridLines = yLabels.map((_, index) => {
    const y = svgPercent(index / (yLabels.length - 1));
    return svg("line", { class: "rule", x2: "100%", y1: y, y2: y });
  });
  const legendItems = series.map(({ name, colour }) => h("li", {}, h("span", `swatch series-${colour}`), name));
  return h(
    "figure",
    "chart",
    axisLabels("levels", yLabels),
    svg("svg", { role: "img", "aria-label": label }, gridLines, marks),
    axisLabels("ticks", xLabels),
    legendItems.length > 1 && h("ul", "legend", legendItems),
  );
}

/**
 * @param {string} className
 * @param {string[]} labels
 */
function axisLabels(className, labels) {
  const spans = labels.map((label) => h("span", {}, label));
  return h("div", { class: className, "aria-hidden": "true" }, spans);
}

/**
 * Return a chart's marks in their frame, with a tooltip for each step.
 * @param {Chart} chart
 * @param {number} maxValue
 * @param {Child} marks
 */
function steppedChart({ label, steps, series, formatValue = formatCompact }, maxValue, marks) {
  const tooltips = steps.map((stepLabel, step) => {
    const lines = [stepLabel];
    for (const { name, values } of series) {
      const value = values[step];
      if (value !== undefined) lines.push(`${name}: ${formatValue(value)}`);
    }
    const area = {
      class: "tip",
      x: svgPercent(step / steps.length),
      width: svgPercent(1 / steps.length),
      height: "100%",
    };
    return svg("rect", area, svg("title", {}, lines.join("\n")));
  });

  const axisMax = roundUpForAxis(maxValue);
  return chartFrame({
    label: `${label}, at most ${formatValue(maxValue)}`,
    xLabels: [steps[0], steps[Math.floor(steps.length / 2)], steps[steps.length - 1]],
    yLabels: [axisMax, axisMax / 2, 0].map(formatValue),
    marks: [marks, tooltips],
    series,
  });
}

/**
 * Return a round number that is at least `value`, and whose half is round too.
 * @param {number} value
 */
function roundUpForAxis(value) {
  const unit = 10 ** Math.floor(Math.log10(value || 1));
  return unit * ([2, 4, 6, 8].find((multiple) => multiple * unit >= value) ?? 10);
}
