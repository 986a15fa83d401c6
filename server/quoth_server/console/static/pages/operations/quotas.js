import { call } from "../../core/api.js";
import { h } from "../../core/dom.js";
import { key, may } from "../../core/session.js";
import { bytes, number } from "../../core/words.js";
import { asking } from "../../widgets/dialogs.js";
import { input } from "../../widgets/fields.js";
import { heading } from "../../widgets/heading.js";
import { meter } from "../../widgets/meter.js";
import { table } from "../../widgets/table.js";

/** @type {{name: keyof Wire<"Quotas">, label: string, shown: typeof number, fractional?: boolean}[]} */
const QUOTAS = [
  { name: "records", label: "Records", shown: number },
  { name: "stored_bytes", label: "Stored bytes", shown: bytes },
  { name: "daily_spend", label: "Spend a day", shown: number, fractional: true },
  { name: "queued_jobs", label: "Queued jobs", shown: number },
  { name: "open_streams", label: "Open streams", shown: number },
  { name: "requests_per_second", label: "Requests a second", shown: number, fractional: true },
];

/** @param {Part<"Quotas">} quotas @param {() => unknown} after */
function editing(quotas, after) {
  const fields = QUOTAS.map(({ name, label, fractional }) =>
    input(label, name, { type: "number", min: 0, step: fractional ? "any" : 1, value: quotas[name] }),
  );
  async function run(/** @type {Params} */ values) {
    const names = Object.keys(values);
    const set = Object.fromEntries(names.filter((name) => values[name]).map((name) => [name, Number(values[name])]));
    await call("AdminService/SetQuotas", { quotas: set, remove: names.filter((name) => !values[name]) });
    return "The quotas are saved.";
  }
  const text = "Leave one empty for no limit. The console's own calls count too.";
  return asking(
    "Edit quotas",
    { title: "Quotas", text, fields: h("div", "grid", fields), verb: "Save", run, after },
    "primary",
  );
}

/** @param {Visit} visit @returns {Promise<Child>} */
export async function render({ signal, reload }) {
  const { quotas = {}, used = {} } = await call("AdminService/GetQuotas", {}, signal);
  const lead = `What the tenant “${key().tenant}” may use.${may("operator") ? "" : " Only an operator's key can change these."}`;
  return [
    heading("Quotas", lead, may("operator") && editing(quotas, reload)),
    table("Quotas", QUOTAS, [
      ["Quota", ({ label }) => h("b", {}, label)],
      ["Used", ({ name, shown }) => (used[name] === undefined ? "not counted" : shown(used[name])), "number"],
      [
        "Limit",
        ({ name, shown }) => (quotas[name] === undefined ? h("span", "muted", "none") : shown(quotas[name])),
        "number",
      ],
      [
        "Share",
        ({ name }) =>
          quotas[name] !== undefined && used[name] !== undefined && meter(Number(used[name]), Number(quotas[name])),
      ],
    ]),
  ];
}
