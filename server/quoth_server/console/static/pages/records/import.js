// Sends a file to the server's importers, and shows how far they have got.

import { events, request } from "../../core/api.js";
import { fill, h, meta, section } from "../../core/dom.js";
import { bytes, count, number } from "../../core/words.js";
import { button, linkButton } from "../../widgets/actions.js";
import { checkbox, field, form, input, select, submit } from "../../widgets/fields.js";
import { figures } from "../../widgets/figures.js";
import { heading } from "../../widgets/heading.js";
import { notice } from "../../widgets/states.js";

const LIMIT_MEBIBYTES = 200; // As in console/importing.py, whose refusal a browser does not read while it is still sending.
const DATE_ORDERS = [
  ["", "Automatic"],
  ["dmy", "Day first"],
  ["mdy", "Month first"],
  ["ymd", "Year first"],
];

/**
 * The `done` event of console/importing.py.
 * @typedef {Record<"stored" | "duplicate" | "erased" | "rejected" | "unindexed" | "skipped", number> & Record<"notes" | "formats" | "files_skipped", string[]> & {
 *   reasons: Record<string, number>, errors: {place: string, message: string}[], dry_run: boolean}} Outcome
 */

/** @param {Outcome} outcome @param {string} scope @returns {Child} */
function report(outcome, scope) {
  const { stored, dry_run, errors, unindexed, erased, files_skipped } = outcome;
  const remarks = [
    ...outcome.notes,
    ...Object.entries(outcome.reasons).flatMap(([reason, times]) =>
      times ? `Skipped ${number(times)}: ${reason}.` : [],
    ),
    files_skipped.length > 0 && `Files left out: ${files_skipped.join(", ")}.`,
    erased > 0 && `Left out ${count(erased, "record")} that you had deleted.`,
  ];
  const headline = dry_run
    ? `This would store up to ${count(stored, "record")}. Nothing was stored.`
    : stored
      ? `Stored ${count(stored, "record")} in ${scope}.`
      : `Nothing new was stored in ${scope}.`;
  return [
    notice(outcome.rejected ? "warn" : "good", headline),
    unindexed > 0 &&
      notice("warn", `Indexing failed for ${count(unindexed, "record")}. Retry it under Operations, Jobs.`),
    figures([
      ["Already there", dry_run ? "unknown" : number(outcome.duplicate)],
      ["Skipped", number(outcome.skipped)],
      ["Rejected", number(outcome.rejected)],
    ]),
    meta(`Read as ${outcome.formats.join(", ")}`),
    remarks.map((remark) => remark && h("p", "muted", remark)),
    !dry_run && h("div", "row", linkButton("See the records", "records", { scope })),
    errors.length > 0 &&
      section(
        "Rejected",
        h(
          "ul",
          "list",
          errors.map(({ place, message }) => h("li", {}, h("b", {}, place), " ", message)),
        ),
      ),
  ];
}

/** @param {File} file @param {Params} options @param {HTMLElement} result @param {AbortSignal} left */
async function upload(file, options, result, left) {
  if (file.size > LIMIT_MEBIBYTES * 2 ** 20)
    throw new Error(`the console takes files of up to ${LIMIT_MEBIBYTES} MiB; use quoth import for this one`);
  const stopping = new AbortController();
  const bar = h("progress", { "aria-label": "Import" });
  const stage = h("span", "muted", `Sending ${bytes(file.size)}…`);
  fill(
    result,
    bar,
    h(
      "div",
      "row between",
      stage,
      button("Stop", () => stopping.abort(), "small"),
    ),
    h("p", "muted", "Leaving this page stops the import."),
  );
  /** @type {Child} */
  let ending;
  try {
    const path = `/console/import?${new URLSearchParams({ ...options, name: file.name })}`;
    for await (const { name, data } of events(
      await request("POST", path, file, AbortSignal.any([left, stopping.signal])),
    )) {
      if (name === "done") ending = report(data, options.scope);
      else {
        if (data.size) bar.value = data.read / data.size;
        fill(stage, `Read ${count(data.records, "record")}`, data.read === data.size && ". Indexing…");
      }
    }
    if (!ending) throw new Error("the connection closed early; import the file again, which adds only what is new");
  } finally {
    fill(
      result,
      ending,
      stopping.signal.aborted &&
        notice("warn", "Stopped. What was stored stays, and importing the file again adds the rest."),
    );
  }
}

/** @param {Visit} visit @returns {Child} */
export function render({ scope, signal }) {
  const picker = h("input", { type: "file", required: true });
  const result = h("div", { class: "stack", "aria-live": "polite" });
  const formats =
    "An export from ChatGPT, Claude, Slack, WhatsApp or Quoth; a coding transcript; subtitles; JSON Lines, JSON or CSV.";
  return [
    heading("Import", "Importing a file again, or a later export, adds only what is new."),
    h(
      "div",
      "halves",
      form(
        "stack",
        (options) => upload(/** @type {FileList} */ (picker.files)[0], options, result, signal),
        field("File", picker, formats),
        input("Into the scope", "scope", { required: true, value: scope }, "A new name makes a new scope."),
        h(
          "div",
          "grid",
          input(
            "Time zone",
            "timezone",
            { value: Intl.DateTimeFormat().resolvedOptions().timeZone },
            "For times without an offset.",
          ),
          select("Dates", "date_order", DATE_ORDERS),
        ),
        checkbox("Only try it, and store nothing", "dry_run"),
        h("div", "row", submit("Import")),
      ),
      result,
    ),
  ];
}
