// The Export and erase page: downloading a scope, limiting how long it keeps records, and erasing it.

import { callRpc } from "../../core/api.js";
import { h, section } from "../../core/dom.js";
import { formatCount } from "../../core/format.js";
import { navigate } from "../../core/navigation.js";
import { checkSession, keyAllows } from "../../core/session.js";
import { tabSecretHalf } from "../../core/session-secret.js";
import { formatLocalTime } from "../../core/time.js";
import { button } from "../../widgets/buttons.js";
import { confirmButton, showConfirmation } from "../../widgets/dialogs.js";
import { form, inputField, submitButton } from "../../widgets/forms.js";
import { pageHeading } from "../../widgets/layout.js";

const MAX_SCOPES_SEARCHED = 200;

/**
 * Draw the sections for export, retention and erasure.
 * @param {PageContext} context
 * @returns {Promise<Child>}
 */
export async function render(context) {
  // A page never hears why a download failed. So the key's access to the scope is tried here, and the session in
  // `downloadExport`.
  await callRpc("MemoryService/ListRecords", { scope: context.scope, page_size: 1 }, context.signal);

  const downloadButton = button("Download the export", () => downloadExport(context.scope), "primary");
  return h(
    "div",
    "narrow",
    pageHeading("Export and erase", ["For the scope ", h("b", {}, context.scope), "."]),
    section(
      "Export",
      h(
        "p",
        "muted",
        "One file of JSON Lines, with its records and all that you have said about them. ",
        h("code", {}, "quoth import"),
        " restores it.",
      ),
      h("div", "row", downloadButton),
    ),
    keyAllows("delete") && [await retentionSection(context), eraseSection(context)],
  );
}

/**
 * Have the browser download a scope's export. A download can send no header, so the secret's half is in its URL.
 * @param {string} scope
 */
async function downloadExport(scope) {
  if (!(await checkSession())) return;
  const query = new URLSearchParams({ scope, half: tabSecretHalf() });
  h("a", { href: `/console/export?${query}`, download: true }).click();
}

/**
 * Return the section that shows and changes how long the scope keeps its records.
 * @param {PageContext} context
 */
async function retentionSection(context) {
  return section(
    "Retention",
    h(
      "p",
      "muted",
      await describeRetention(context),
      "With a limit, older ones are erased, now and from then on. 0 is no limit.",
    ),
    form(
      "row bottom",
      ({ days }) => confirmRetention(context, Number(days)),
      inputField("Days to keep", "days", { type: "number", min: 0, max: 36_500, required: true }),
      submitButton("Preview", ""),
    ),
  );
}

/**
 * Return a sentence on how long the scope keeps its records.
 *
 * No call returns one scope, so for a scope that is far down the list this returns nothing.
 * @param {PageContext} context
 */
async function describeRetention({ scope, signal }) {
  const { scopes } = await callRpc("MemoryService/ListScopes", { page_size: MAX_SCOPES_SEARCHED }, signal);
  const days = scopes.find(({ name }) => name === scope)?.retention_days;
  if (days === undefined) return null;
  return days ? `Records are kept for ${formatCount(days, "day")}. ` : "Records are kept for ever. ";
}

/**
 * Preview a retention period, and ask before setting it.
 * @param {PageContext} context
 * @param {number} days 0 for no limit.
 */
async function confirmRetention({ scope, reload }, days) {
  const { erased, kept, before } = await callRpc("MemoryService/SetRetention", { scope, days, preview: true });
  let text = "Nothing will be erased for its age.";
  if (before) {
    text =
      `This erases ${formatCount(erased, "record")} now, and keeps ${formatCount(kept, "record")}. ` +
      `All that was said before ${formatLocalTime(before)} goes, pinned records too, and more as it ages. ` +
      "This cannot be undone.";
  }

  showConfirmation({
    title: days ? `Keep records for ${formatCount(days, "day")}?` : "Keep records for ever?",
    text,
    confirmLabel: "Set retention",
    danger: days > 0,
    async run() {
      await callRpc("MemoryService/SetRetention", { scope, days });
      return "Retention is set.";
    },
    after: reload,
  });
}

/**
 * Return the section that erases the scope, once its name has been typed.
 * @param {PageContext} context
 */
function eraseSection({ scope }) {
  async function run(/** @type {Params} */ { name }) {
    if (name !== scope) throw new Error("that is not this scope's name");
    const { deleted } = await callRpc("MemoryService/DeleteScope", { scope });
    return `Erased the scope, with ${formatCount(deleted, "record")}.`;
  }

  const fields = inputField("Type the scope's name", "name", { required: true });
  const confirmation = {
    title: `Erase ${scope}?`,
    text: "This cannot be undone.",
    fields,
    confirmLabel: "Erase the scope",
    danger: true,
    run,
    after: () => navigate("records", { scope: "" }),
  };
  return section(
    "Erase",
    h("p", "muted", "Erase all of its records, and all that was drawn from them."),
    h("div", "row", confirmButton("Erase this scope", confirmation)),
  );
}
