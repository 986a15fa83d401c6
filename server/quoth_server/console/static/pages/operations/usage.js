// What models were used for.

import { go } from "../../core/address.js";
import { call } from "../../core/api.js";
import { h, section } from "../../core/dom.js";
import { addDays, day } from "../../core/time.js";
import { capital, number } from "../../core/words.js";
import { barChart } from "../../widgets/chart.js";
import { onChange, select } from "../../widgets/fields.js";
import { figures } from "../../widgets/figures.js";
import { heading } from "../../widgets/heading.js";
import { paged, pagesOf } from "../../widgets/paged.js";
import { empty, notice } from "../../widgets/states.js";
import { table } from "../../widgets/table.js";

const PERIODS = [7, 30, 90];
const PAGE = 1000;

/** @typedef {Wire<"Usage">} Usage */

/** @param {Usage} row */
const tokens = (row) => Number(row.prompt_tokens) + Number(row.completion_tokens);
/** @param {Usage[]} rows @param {(row: Usage) => number | string} measure */
const total = (rows, measure) => rows.reduce((sum, row) => sum + Number(measure(row)), 0);
/** @param {Usage[]} rows */
const cost = (rows) =>
  rows.some((row) => row.cost !== undefined) ? number(total(rows, (row) => row.cost ?? 0)) : "no price";

/** @param {Usage[]} rows @param {string[]} period @returns {Child} */
function report(rows, period) {
  const series = [...Map.groupBy(rows, (row) => row.role)].map(([role, own], colour) => {
    const byDay = Map.groupBy(own, (row) => row.day);
    return { name: capital(role), colour, values: period.map((date) => total(byDay.get(date) ?? [], tokens)) };
  });
  const models = [...Map.groupBy(rows, (row) => `${row.role} ${row.model}`).values()];
  return [
    figures([
      ["Tokens", number(total(rows, tokens))],
      ["Calls", number(total(rows, (row) => row.calls))],
      ["Cost", cost(rows)],
    ]),
    section("Tokens a day", barChart({ label: "Tokens by day", steps: period.map(day), series })),
    table("Usage by model", models, [
      ["Model", ([first]) => h("b", {}, first.model)],
      ["Role", ([first]) => first.role],
      ["Calls", (own) => number(total(own, (row) => row.calls)), "number"],
      ["Tokens in", (own) => number(total(own, (row) => row.prompt_tokens)), "number"],
      ["Tokens out", (own) => number(total(own, (row) => row.completion_tokens)), "number"],
      ["Cost", cost, "number"],
    ]),
  ];
}

/** @param {Visit} visit @returns {Promise<Child>} */
export async function render({ scope, params, signal }) {
  const length = PERIODS.find((days) => days === Number(params.days)) ?? 30;
  const period = Array.from({ length }, (_, n) => addDays(new Date().toISOString().slice(0, 10), n + 1 - length));
  const request = { first_day: period[0], scope: params.only ? scope : "", page_size: PAGE };
  let partial = false;
  const usage = paged({
    ...pagesOf(
      (page_token) => call("AdminService/ListUsage", { ...request, page_token }, signal),
      (page) => {
        partial = page.next_page_token !== "";
        return page.usage;
      },
    ),
    draw: (rows) => [
      partial && notice("warn", `These figures stop within ${day(rows[rows.length - 1].day)}. Load the rest below.`),
      report(rows, period),
    ],
    none: () => empty("No model was used in this period", "Storing a record uses the embedder."),
    more: "Load later days",
  });
  await usage.ready;
  const picker = (
    /** @type {string} */ label,
    /** @type {string} */ name,
    /** @type {string[][]} */ options,
    chosen = params[name],
  ) => onChange(select(label, name, options, chosen), (value) => go("operations/usage", { ...params, [name]: value }));
  return [
    heading(
      "Usage",
      "What models were used for, by UTC day. The embedder's tokens are an estimate.",
      scope &&
        picker("Scopes", "only", [
          ["", "All"],
          ["1", "This one"],
        ]),
      picker(
        "Period",
        "days",
        PERIODS.map((days) => [String(days), `${days} days`]),
        String(length),
      ),
    ),
    usage.element,
  ];
}
