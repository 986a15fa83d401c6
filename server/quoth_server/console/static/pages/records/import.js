// The Import page: sends a file to the server's importers, and shows how far they have got.

import { readEvents, sendRequest } from "../../core/api.js";
import { fill, h, metaRow, section } from "../../core/dom.js";
import { formatBytes, formatCount, formatNumber } from "../../core/format.js";
import { button, linkButton } from "../../widgets/buttons.js";
import { checkbox, form, inputField, labelledField, selectField, submitButton } from "../../widgets/forms.js";
import { headlineFigures, pageHeading } from "../../widgets/layout.js";
import { notice } from "../../widgets/messages.js";

// The server has the same limit, but a browser does not read its refusal while it is still sending.
const LIMIT_MEBIBYTES = 200;

const DATE_ORDERS = [
  ["", "Automatic"],
  ["dmy", "Day first"],
  ["mdy", "Month first"],
  ["ymd", "Year first"],
];

/**
 * The `done` event of POST /console/import.
 * @typedef {object} ImportResult
 * @property {number} stored
 * @property {number} duplicate
 * @property {number} erased
 * @property {number} rejected
 * @property {number} unindexed
 * @property {number} skipped
 * @property {number} secrets_masked
 * @property {number} stored_unmasked How many records an earlier import stored with their secrets.
 * @property {Record<string, number>} reasons How many were skipped for each reason.
 * @property {string[]} notes
 * @property {string[]} formats
 * @property {string[]} files_skipped
 * @property {{place: string, message: string}[]} errors
 * @property {boolean} dry_run
 */

/**
 * Draw the import form, beside the place for its progress and its result.
 * @param {PageContext} context
 * @returns {Child}
 */
export function render({ scope, signal }) {
  const fileInput = h("input", { type: "file", required: true });
  const output = h("div", { class: "stack", "aria-live": "polite" });
  const formats =
    "An export from ChatGPT, Claude, Slack, WhatsApp or Quoth; a coding transcript; subtitles; " +
    "JSON Lines, JSON or CSV.";
  const { timeZone } = Intl.DateTimeFormat().resolvedOptions();
  const timeFields = [
    inputField("Time zone", "timezone", { value: timeZone }, "For times without an offset."),
    selectField("Dates", "date_order", DATE_ORDERS),
  ];

  const importForm = form(
    "stack",
    (options) => importFile(/** @type {FileList} */ (fileInput.files)[0], options, output, signal),
    labelledField("File", fileInput, formats),
    inputField("Into the scope", "scope", { required: true, value: scope }, "A new name makes a new scope."),
    h("div", "grid", timeFields),
    checkbox("Keep API tokens and private keys, instead of masking them", "keep_secrets"),
    checkbox("Only try it, and store nothing", "dry_run"),
    h("div", "row", submitButton("Import")),
  );
  return [
    pageHeading("Import", "Importing a file again, or a later export, adds only what is new."),
    h("div", "halves", importForm, output),
  ];
}

/**
 * Upload a file, showing its progress and then its result in `output`.
 * @param {File} file
 * @param {Params} options
 * @param {HTMLElement} output
 * @param {AbortSignal} pageSignal
 */
async function importFile(file, options, output, pageSignal) {
  if (file.size > LIMIT_MEBIBYTES * 2 ** 20) {
    throw new Error(`the console takes files of up to ${LIMIT_MEBIBYTES} MiB; use quoth import for this one`);
  }

  const stopController = new AbortController();
  const progressBar = h("progress", { "aria-label": "Import" });
  const progressText = h("span", "muted", `Sending ${formatBytes(file.size)}…`);
  const stopButton = button("Stop", () => stopController.abort(), "small");
  const warning = h("p", "muted", "Leaving this page stops the import.");
  fill(output, progressBar, h("div", "row between", progressText, stopButton), warning);

  /** @type {Child} */
  let report;
  try {
    const query = new URLSearchParams({ ...options, name: file.name });
    const signal = AbortSignal.any([pageSignal, stopController.signal]);
    const response = await sendRequest("POST", `/console/import?${query}`, { body: file, signal });
    for await (const { name, data } of readEvents(response)) {
      if (name === "done") {
        report = importReport(data, options.scope);
      } else {
        if (data.size) progressBar.value = data.read / data.size;
        fill(progressText, `Read ${formatCount(data.records, "record")}`, data.read === data.size && ". Indexing…");
      }
    }
    if (!report) throw new Error("the connection closed early; import the file again, which adds only what is new");
  } finally {
    const stoppedText = "Stopped. What was stored stays, and importing the file again adds the rest.";
    fill(output, report, stopController.signal.aborted && notice("warn", stoppedText));
  }
}

/**
 * Return the report of a finished import.
 * @param {ImportResult} result
 * @param {string} scope
 * @returns {Child}
 */
function importReport(result, scope) {
  const { dry_run, errors, unindexed } = result;
  const errorItems = errors.map(({ place, message }) => h("li", {}, h("b", {}, place), " ", message));
  return [
    notice(result.rejected ? "warn" : "good", headline(result, scope)),
    unindexed > 0 &&
      notice("warn", `Indexing failed for ${formatCount(unindexed, "record")}. Retry it under Operations, Jobs.`),
    headlineFigures([
      ["Already there", dry_run ? "unknown" : formatNumber(result.duplicate)],
      ["Skipped", formatNumber(result.skipped)],
      ["Rejected", formatNumber(result.rejected)],
    ]),
    metaRow(`Read as ${result.formats.join(", ")}`),
    remarks(result).map((remark) => h("p", "muted", remark)),
    !dry_run && h("div", "row", linkButton("See the records", "records", { scope })),
    errors.length > 0 && section("Rejected", h("ul", "list", errorItems)),
  ];
}

/**
 * @param {ImportResult} result
 * @param {string} scope
 */
function headline({ stored, dry_run }, scope) {
  if (dry_run) return `This would store up to ${formatCount(stored, "record")}. Nothing was stored.`;
  if (stored) return `Stored ${formatCount(stored, "record")} in ${scope}.`;
  return `Nothing new was stored in ${scope}.`;
}

/**
 * Return the importer's notes, and sentences on what it left out.
 * @param {ImportResult} result
 */
function remarks({ notes, reasons, files_skipped, erased, secrets_masked, stored_unmasked }) {
  const sentences = notes.filter(Boolean);
  for (const [reason, count] of Object.entries(reasons)) {
    if (count) sentences.push(`Skipped ${formatNumber(count)}: ${reason}.`);
  }
  if (files_skipped.length > 0) sentences.push(`Files left out: ${files_skipped.join(", ")}.`);
  if (erased > 0) sentences.push(`Left out ${formatCount(erased, "record")} that you had deleted.`);
  if (secrets_masked > 0) sentences.push(`Masked ${formatCount(secrets_masked, "secret")}.`);
  if (stored_unmasked > 0) {
    const records = formatCount(stored_unmasked, "record");
    sentences.push(`An earlier import left secrets in ${records}. The command quoth import --replace masks them.`);
  }
  return sentences;
}
