// One record: what was drawn from it, what it is tied to, and how well it is remembered.

import { go, href } from "../../core/address.js";
import { call } from "../../core/api.js";
import { details, h, meta, section, verbatim } from "../../core/dom.js";
import { may } from "../../core/session.js";
import { moment } from "../../core/time.js";
import { count, named, percent } from "../../core/words.js";
import { button, toast } from "../../widgets/actions.js";
import { asking } from "../../widgets/dialogs.js";
import { factList } from "../../widgets/facts.js";
import { input } from "../../widgets/fields.js";
import { heading } from "../../widgets/heading.js";
import { attribution, conversationLink, marks, recordOf, words } from "../../widgets/quotes.js";
import { summaryCard } from "../../widgets/summary.js";
import { retention } from "./retention.js";

/** @param {Visit} visit @param {Wire<"StoredRecord">} stored @returns {Child} */
function actions({ scope, reload }, { record_id, pinned, archived, speaker_id, original_speaker }) {
  const marking = (
    /** @type {string} */ label,
    /** @type {Part<"MarkRecordsRequest">} */ change,
    /** @type {string} */ done,
  ) =>
    button(
      label,
      async () => {
        await call("DynamicsService/MarkRecords", { scope, record_ids: [record_id], ...change });
        toast(done);
        await reload();
      },
      { name: Object.keys(change)[0] },
    );
  return [
    may("write") && [
      marking(
        pinned ? "Unpin" : "Pin",
        { pinned: !pinned },
        pinned ? "Unpinned." : "Pinned. Forgetting will spare it.",
      ),
      marking(
        archived ? "Restore" : "Archive",
        { archived: !archived },
        archived ? "Restored." : "Archived. Recall leaves it out until you restore it.",
      ),
      asking("Correct speaker", {
        title: "Who said this?",
        fields: input(
          "Speaker's id",
          "speaker",
          { value: speaker_id },
          `Leave it empty to go back to ${original_speaker || "no speaker"}.`,
        ),
        verb: "Save",
        run: ({ speaker }) => call("MemoryService/CorrectSpeaker", { scope, record_id, speaker }),
        after: reload,
      }),
    ],
    may("delete") &&
      asking("Delete", {
        title: "Delete this record?",
        text: "It is erased, with all that was drawn from it. This cannot be undone. Archiving only sets it aside.",
        verb: "Delete for good",
        danger: true,
        run: () =>
          call("MemoryService/DeleteRecords", { scope, record_ids: [record_id] }).then(() => "The record is erased."),
        after: () => go("records"),
      }),
  ];
}

/** @param {Wire<"Link">} link */
function linked({ record_id, text, strength, similar, shared_name, used_together }) {
  const why = [
    similar && "close in meaning",
    shared_name && "shares a name",
    used_together > 0 && `useful together ${count(used_together, "time")}`,
  ];
  return h(
    "li",
    {},
    h("a", { class: "statement", href: href("records/record", { id: record_id }) }, text),
    meta(`strength ${percent(strength)}`, ...why),
  );
}

/** A verdict is named by its query, so one that has lost it cannot be withdrawn. @param {Visit} visit @param {Wire<"Feedback">} feedback */
function verdict({ scope, params, reload }, { query, verdict, given_at }) {
  async function withdraw() {
    await call("DynamicsService/GiveFeedback", { scope, query, withdrawn: [params.id] });
    toast("The verdict is withdrawn.");
    await reload();
  }
  return h(
    "li",
    {},
    query ? h("p", "statement", query) : h("p", "muted", "Its question was erased with another record."),
    meta(
      named(verdict, "VERDICT"),
      moment(given_at),
      query && may("write") && button("Withdraw", withdraw, "quiet small"),
    ),
  );
}

/** @param {Wire<"StoredRecord">} stored @returns {Child} */
function provenance(stored) {
  const { role, external_id, metadata_json, speaker } = recordOf(stored);
  return [
    details([
      ["Arrived", moment(stored.arrived_at)],
      ["Role", named(role, "ROLE")],
      ["Written as", stored.original_speaker !== speaker && stored.original_speaker],
      ["Id", h("span", "id", stored.record_id)],
      ["External id", external_id && h("span", "id", external_id)],
    ]),
    metadata_json && verbatim("Metadata", metadata_json),
  ];
}

/** @param {Visit} visit @returns {Promise<Child>} */
export async function render(visit) {
  const inspection = await call(
    "DynamicsService/Inspect",
    { scope: visit.scope, record_id: visit.params.id },
    visit.signal,
  );
  const { facts, links, summary, feedback } = inspection;
  const stored = /** @type {Wire<"StoredRecord">} */ (inspection.record);
  const record = recordOf(stored);
  const open = conversationLink(stored.record_id);
  const consolidation = h("a", { href: href("knowledge/consolidation") }, "Consolidation");
  return [
    heading("Record", "", actions(visit, stored)),
    h(
      "div",
      "columns",
      h(
        "div",
        {},
        h(
          "div",
          "feature",
          words(record.text, record.text.length < 400 ? "display" : ""),
          attribution(record, open),
          h("div", "row notes", marks(stored)),
        ),
        section(
          "Claims",
          facts.length ? factList(facts) : h("p", "muted", "No fact was drawn from it. It is recalled all the same."),
        ),
        section(
          "Links",
          links.length
            ? h("ul", "list", links.map(linked))
            : h("p", "muted", "It has none. ", consolidation, " links related records."),
        ),
        summary && section("Summary", summaryCard(visit, summary)),
        feedback.length > 0 &&
          section(
            "Feedback",
            h(
              "ul",
              "list",
              feedback.map((given) => verdict(visit, given)),
            ),
          ),
      ),
      h(
        "aside",
        { "aria-label": "About this record" },
        section("Retention", retention(inspection)),
        section("Details", provenance(stored)),
      ),
    ),
  ];
}
