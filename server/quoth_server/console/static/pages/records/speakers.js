import { href } from "../../core/address.js";
import { call } from "../../core/api.js";
import { badge, fill, h } from "../../core/dom.js";
import { may } from "../../core/session.js";
import { commaList, count, number } from "../../core/words.js";
import { button } from "../../widgets/actions.js";
import { ask, asking } from "../../widgets/dialogs.js";
import { checkbox, field, input } from "../../widgets/fields.js";
import { heading } from "../../widgets/heading.js";
import { paged, slices } from "../../widgets/paged.js";
import { empty } from "../../widgets/states.js";
import { table } from "../../widgets/table.js";

/** @typedef {Wire<"Speaker">} Speaker */

const MOST_SHOWN = 50;

/** @param {Visit} visit @param {Speaker} speaker */
function naming({ scope, reload }, { id, name, aliases, owner }) {
  async function run(/** @type {Params} */ values) {
    if (values.name !== name)
      await call("MemoryService/SetSpeakerName", { scope, speaker: id, name: values.name.trim() });
    if (values.aliases !== aliases.join(", "))
      await call("MemoryService/SetSpeakerAliases", { scope, speaker: id, aliases: commaList(values.aliases) });
    if (Boolean(values.owner) !== owner) await call("MemoryService/SetOwner", { scope, speaker: owner ? "" : id });
  }
  const fields = [
    input("Name", "name", { value: name }, "It applies to all that they have said, and will say."),
    input(
      "Aliases",
      "aliases",
      { value: aliases.join(", ") },
      "Other names that a question may use, with commas between.",
    ),
    checkbox("This is their memory: “I” in a question means them", "owner", owner),
  ];
  return asking("Name", { title: `Name ${id}`, fields, verb: "Save", run, after: reload }, "small");
}

/** A list of the first few, and a search if there are more. @param {Speaker[]} speakers @returns {Child} */
function speakerPicker(speakers) {
  const labelled = speakers.map(({ id, name }) => [id, name === id ? id : `${name} (${id})`]);
  const list = h("select", { name: "into", required: true });
  function narrow(text = "") {
    const found = labelled.filter(([, label]) => label.toLowerCase().includes(text.trim().toLowerCase()));
    fill(
      list,
      found.slice(0, MOST_SHOWN).map(([value, label]) => h("option", { value }, label)),
    );
  }
  narrow();
  const oninput = (/** @type {{target: HTMLInputElement}} */ { target }) => narrow(target.value);
  const hint = `The list has the first ${MOST_SHOWN} that match.`;
  return [
    speakers.length > MOST_SHOWN && input("Find a speaker", "find", { type: "search", oninput }, hint),
    field("Into", list),
  ];
}

/** @param {Visit} visit @param {Speaker} speaker @param {Speaker[]} all */
function merging({ scope, reload }, { id, name, record_count }, all) {
  const text = `Their ${count(record_count, "record")}, and any to come, will be the other speaker's. You can undo this.`;
  const run = (/** @type {Params} */ { into }) => call("MemoryService/MergeSpeakers", { scope, speaker: id, into });
  return button(
    "Merge",
    () =>
      ask({
        title: `Merge ${name}`,
        text,
        fields: speakerPicker(all.filter((other) => other.id !== id)),
        verb: "Merge",
        run,
        after: reload,
      }),
    "small",
  );
}

/** @param {Visit} visit @param {string} id */
function merged({ scope, reload }, id) {
  const undo = () => call("MemoryService/MergeSpeakers", { scope, speaker: id }).then(reload);
  return h(
    "div",
    "row",
    h("span", "id", id),
    may("write") && button("Separate", undo, { class: "quiet small", "aria-label": `Separate ${id}` }),
  );
}

/** @param {Visit} visit @returns {Promise<Child>} */
export async function render(visit) {
  const { speakers } = await call("MemoryService/ListSpeakers", { scope: visit.scope }, visit.signal);
  const list = paged({
    ...slices(speakers, MOST_SHOWN),
    draw: (rows) =>
      table("Speakers", rows, [
        ["Speaker", ({ name, owner }) => [h("b", {}, name), " ", owner && badge("owner", "good")]],
        ["Ids", ({ id, merged_ids }) => [h("span", "id", id), merged_ids.map((other) => merged(visit, other))]],
        ["Aliases", ({ aliases }) => aliases.join(", ")],
        [
          "Records",
          ({ id, record_count }) => h("a", { href: href("records", { speaker: id }) }, number(record_count)),
          "number",
        ],
        [
          "Actions",
          (speaker) =>
            may("write") && [naming(visit, speaker), speakers.length > 1 && merging(visit, speaker, speakers)],
          "actions",
        ],
      ]),
    none: () => empty("Nobody has spoken", "Give records a speaker when you store them, and you can name them here."),
  });
  await list.ready;
  return [
    heading("Speakers", "A name applies when records are read, so it reaches back to all of them."),
    list.element,
  ];
}
