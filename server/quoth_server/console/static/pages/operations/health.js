import { go, href } from "../../core/address.js";
import { call } from "../../core/api.js";
import { badge, details, h, section } from "../../core/dom.js";
import { may } from "../../core/session.js";
import { clock, local } from "../../core/time.js";
import { capital, compact, number } from "../../core/words.js";
import { button } from "../../widgets/actions.js";
import { barChart, lineChart } from "../../widgets/chart.js";
import { onChange, select } from "../../widgets/fields.js";
import { figures } from "../../widgets/figures.js";
import { heading } from "../../widgets/heading.js";
import { notice } from "../../widgets/states.js";
import { table } from "../../widgets/table.js";

/** @param {number | undefined} value */
const milliseconds = (value) => (value === undefined ? "" : `${compact(value)} ms`);

/** @param {Visit} visit @returns {Promise<Child>} */
async function traffic({ params: { method = "" }, signal }) {
  if (!may("admin", "every scope"))
    return notice("plain", "Latency charts need a key with the admin permission over every scope.");
  const hour = await call("AdminService/GetMetrics", {}, signal);
  const { minutes } = method ? await call("AdminService/GetMetrics", { methods: [method] }, signal) : hour;
  const steps = minutes.map(({ time }) => clock(local(new Date(time))));
  const latency = lineChart({
    label: "Latency by minute",
    steps,
    shown: milliseconds,
    series: [
      { name: "Median", colour: 0, values: minutes.map((minute) => minute.p50_ms) },
      { name: "95th percentile", colour: 1, values: minutes.map((minute) => minute.p95_ms) },
      { name: "99th", colour: 2, values: minutes.map((minute) => minute.p99_ms) },
    ],
  });
  const calls = barChart({
    label: "Calls by minute",
    steps,
    series: [
      { name: "Served", colour: 0, values: minutes.map(({ calls, errors }) => Number(calls) - Number(errors)) },
      { name: "Failed or refused", colour: "bad", values: minutes.map(({ errors }) => Number(errors)) },
    ],
  });
  const picker = select(
    "Call",
    "method",
    [["", "All calls"], ...hour.methods.map((each) => [each.method, each.method])],
    method,
  );
  return section(
    "The last hour",
    h(
      "div",
      "row between bottom",
      h("p", "muted", "This tenant's calls to the process that answered, the console's among them."),
      onChange(picker, (chosen) => go("operations", { method: chosen })),
    ),
    h(
      "div",
      "halves",
      h("div", {}, h("h3", {}, "Latency"), latency),
      h("div", {}, h("h3", {}, "Calls a minute"), calls),
    ),
    table(
      "Calls by method",
      hour.methods.toSorted((a, b) => Number(b.calls) - Number(a.calls)),
      [
        ["Call", (row) => h("b", {}, row.method)],
        ["Count", (row) => number(row.calls), "number"],
        ["Errors", (row) => number(row.errors), "number"],
        ["Median", (row) => milliseconds(row.p50_ms), "number"],
        ["95th", (row) => milliseconds(row.p95_ms), "number"],
        ["99th", (row) => milliseconds(row.p99_ms), "number"],
      ],
    ),
  );
}

/** @param {Wire<"GetStatusResponse">} status */
function server({ version, database, embedder, runtime, device, precision, reranker, listener, language_models }) {
  const models = Object.entries(language_models).map(([role, model]) => `${capital(role)}: ${model}`);
  return details([
    ["Version", version],
    ["Database", database === "sqlite" ? "SQLite" : "PostgreSQL"],
    ["gRPC", listener?.address && `${listener.address}, ${listener.tls ? "with" : "without"} TLS`],
    ["Embedder", `${embedder} (${[runtime, device, precision].filter(Boolean).join(", ")})`],
    ["Reranker", reranker || "none"],
    ["Language models", models.join("; ") || "none"],
  ]);
}

/** @param {Visit} visit @returns {Promise<Child>} */
export async function render(visit) {
  const [status, charts] = await Promise.all([call("AdminService/GetStatus", {}, visit.signal), traffic(visit)]);
  const failing = Number(status.failed_jobs) > 0;
  const jobs = (/** @type {string} */ count, /** @type {string} */ state) =>
    Number(count) ? h("a", { href: href("operations/jobs", { state }) }, number(count)) : "0";
  return [
    heading(
      "Health",
      failing ? badge("Serving, with failed jobs", "warn") : badge("Serving", "good"),
      button("Refresh", visit.reload),
    ),
    figures([
      ["Records", number(status.record_count)],
      ["Scopes", number(status.scope_count)],
      ["Jobs unfinished", jobs(status.pending_jobs, "")],
      ["Jobs failed", jobs(status.failed_jobs, "failed")],
    ]),
    charts,
    section("Server", server(status)),
  ];
}
