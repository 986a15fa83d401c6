// The Usage page: the tokens, calls and cost of models, by day and by model.

import { callRpc } from "../../core/api.js";
import { h, section } from "../../core/dom.js";
import { capitalise, formatNumber } from "../../core/format.js";
import { navigate } from "../../core/navigation.js";
import { addDays, datePart, formatDay } from "../../core/time.js";
import { barChart } from "../../widgets/chart.js";
import { onChange, selectField } from "../../widgets/forms.js";
import { headlineFigures, pageHeading } from "../../widgets/layout.js";
import { emptyState, notice } from "../../widgets/messages.js";
import { pagedList, pagesOfRpc } from "../../widgets/paged-list.js";
import { table } from "../../widgets/table.js";

const PERIODS_IN_DAYS = [7, 30, 90];
const DEFAULT_PERIOD_DAYS = 30;
const PAGE_SIZE = 1000;
const SCOPE_OPTIONS = [
  ["", "All"],
  ["1", "This one"],
];

/** @typedef {Wire<"Usage">} Usage */

/**
 * Draw the usage of the period and the scopes that the address names.
 * @param {PageContext} context
 * @returns {Promise<Child>}
 */
export async function render({ scope, params, signal }) {
  const dayCount = PERIODS_IN_DAYS.find((days) => days === Number(params.days)) ?? DEFAULT_PERIOD_DAYS;
  const todayInUtc = datePart(new Date().toISOString());
  const dates = Array.from({ length: dayCount }, (_, index) => addDays(todayInUtc, index + 1 - dayCount));

  const request = { first_day: dates[0], scope: params.only ? scope : "", page_size: PAGE_SIZE };
  let isPartial = false;
  const usage = pagedList({
    ...pagesOfRpc(
      (page_token) => callRpc("AdminService/ListUsage", { ...request, page_token }, signal),
      (page) => {
        isPartial = page.next_page_token !== "";
        return page.usage;
      },
    ),
    renderItems(rows) {
      const lastDay = rows[rows.length - 1].day;
      const warning =
        isPartial && notice("warn", `These figures stop within ${formatDay(lastDay)}. Load the rest below.`);
      return [warning, usageReport(rows, dates)];
    },
    renderEmpty: () => emptyState("No model was used in this period", "Storing a record uses the embedder."),
    moreLabel: "Load later days",
  });
  await usage.ready;

  const scopePicker = selectField("Scopes", "only", SCOPE_OPTIONS, params.only);
  onChange(scopePicker, (only) => navigate("operations/usage", { ...params, only }));
  const periodOptions = PERIODS_IN_DAYS.map((days) => [String(days), `${days} days`]);
  const periodPicker = selectField("Period", "days", periodOptions, String(dayCount));
  onChange(periodPicker, (days) => navigate("operations/usage", { ...params, days }));

  const lead = "What models were used for, by UTC day. The embedder's tokens are an estimate.";
  return [pageHeading("Usage", lead, scope && scopePicker, periodPicker), usage.element];
}

/**
 * Return the totals, the chart of tokens by day, and the table by model.
 * @param {Usage[]} rows
 * @param {string[]} dates
 * @returns {Child}
 */
function usageReport(rows, dates) {
  const rowsByRole = Map.groupBy(rows, (row) => row.role);
  const series = [...rowsByRole].map(([role, roleRows], colour) => {
    const rowsByDay = Map.groupBy(roleRows, (row) => row.day);
    const values = dates.map((date) => sumOf(rowsByDay.get(date) ?? [], tokenCount));
    return { name: capitalise(role), colour, values };
  });
  const rowsByModel = Map.groupBy(rows, (row) => `${row.role} ${row.model}`);

  return [
    headlineFigures([
      ["Tokens", formatNumber(sumOf(rows, tokenCount))],
      ["Calls", formatNumber(sumOf(rows, (row) => row.calls))],
      ["Cost", formatCost(rows)],
    ]),
    section("Tokens a day", barChart({ label: "Tokens by day", steps: dates.map(formatDay), series })),
    table(
      "Usage by model",
      [...rowsByModel.values()],
      [
        ["Model", ([first]) => h("b", {}, first.model)],
        ["Role", ([first]) => first.role],
        ["Calls", (modelRows) => formatNumber(sumOf(modelRows, (row) => row.calls)), "number"],
        ["Tokens in", (modelRows) => formatNumber(sumOf(modelRows, (row) => row.prompt_tokens)), "number"],
        ["Tokens out", (modelRows) => formatNumber(sumOf(modelRows, (row) => row.completion_tokens)), "number"],
        ["Cost", formatCost, "number"],
      ],
    ),
  ];
}

/** @param {Usage} row */
function tokenCount(row) {
  return Number(row.prompt_tokens) + Number(row.completion_tokens);
}

/**
 * @param {Usage[]} rows
 * @param {(row: Usage) => number | string} measure
 */
function sumOf(rows, measure) {
  return rows.reduce((sum, row) => sum + Number(measure(row)), 0);
}

/**
 * Format the total cost of some rows, or say that none of them has a price.
 * @param {Usage[]} rows
 */
function formatCost(rows) {
  if (rows.every((row) => row.cost === undefined)) return "no price";
  return formatNumber(sumOf(rows, (row) => row.cost ?? 0));
}
