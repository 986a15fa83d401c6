// A scope as a whole: taking it away, and erasing it in part or in full.

import { go } from "../../core/address.js";
import { call } from "../../core/api.js";
import { h, section } from "../../core/dom.js";
import { ownHalf } from "../../core/half.js";
import { check, may } from "../../core/session.js";
import { moment } from "../../core/time.js";
import { count } from "../../core/words.js";
import { button } from "../../widgets/actions.js";
import { ask, asking } from "../../widgets/dialogs.js";
import { form, input, submit } from "../../widgets/fields.js";
import { heading } from "../../widgets/heading.js";

/** No call gives one scope, so for one that is far down the list this says nothing. @param {Visit} visit */
async function presentRetention({ scope, signal }) {
  const { scopes } = await call("MemoryService/ListScopes", { page_size: 200 }, signal);
  const days = scopes.find(({ name }) => name === scope)?.retention_days;
  return days !== undefined && `Records are kept for ${days ? count(days, "day") : "ever"}. `;
}

/** @param {Visit} visit */
async function retention(visit) {
  const { scope, reload } = visit;
  async function preview(/** @type {Params} */ values) {
    const days = Number(values.days);
    const { erased, kept, before } = await call("MemoryService/SetRetention", { scope, days, preview: true });
    const loss = `This erases ${count(erased, "record")} now, and keeps ${count(kept, "record")}.`;
    ask({
      title: days ? `Keep records for ${count(days, "day")}?` : "Keep records for ever?",
      text: before
        ? `${loss} All that was said before ${moment(before)} goes, pinned records too, and more as it ages. This cannot be undone.`
        : "Nothing will be erased for its age.",
      verb: "Set retention",
      danger: days > 0,
      run: () => call("MemoryService/SetRetention", { scope, days }).then(() => "Retention is set."),
      after: reload,
    });
  }
  return section(
    "Retention",
    h(
      "p",
      "muted",
      await presentRetention(visit),
      "With a limit, older ones are erased, now and from then on. 0 is no limit.",
    ),
    form(
      "row bottom",
      preview,
      input("Days to keep", "days", { type: "number", min: 0, max: 36_500, required: true }),
      submit("Preview", ""),
    ),
  );
}

/** @param {Visit} visit */
function erasure({ scope }) {
  async function run(/** @type {Params} */ { name }) {
    if (name !== scope) throw new Error("that is not this scope's name");
    const { deleted } = await call("MemoryService/DeleteScope", { scope });
    return `Erased the scope, with ${count(deleted, "record")}.`;
  }
  const fields = input("Type the scope's name", "name", { required: true });
  const question = {
    title: `Erase ${scope}?`,
    text: "This cannot be undone.",
    fields,
    verb: "Erase the scope",
    danger: true,
    run,
    after: () => go("records", { scope: "" }),
  };
  return section(
    "Erase",
    h("p", "muted", "Erase all of its records, and all that was drawn from them."),
    h("div", "row", asking("Erase this scope", question)),
  );
}

/** @param {string} scope */
async function download(scope) {
  if (!(await check())) return;
  h("a", { href: `/console/export?${new URLSearchParams({ scope, half: ownHalf() })}`, download: true }).click();
}

/** @param {Visit} visit @returns {Promise<Child>} */
export async function render(visit) {
  // A page never hears why a download failed, so the key's reach is tried here, and the session in `download`.
  await call("MemoryService/ListRecords", { scope: visit.scope, page_size: 1 }, visit.signal);
  return h(
    "div",
    "narrow",
    heading("Export and erase", ["For the scope ", h("b", {}, visit.scope), "."]),
    section(
      "Export",
      h(
        "p",
        "muted",
        "One file of JSON Lines, with its records and all that you have said about them. ",
        h("code", {}, "quoth import"),
        " restores it.",
      ),
      h(
        "div",
        "row",
        button("Download the export", () => download(visit.scope), "primary"),
      ),
    ),
    may("delete") && [await retention(visit), erasure(visit)],
  );
}
