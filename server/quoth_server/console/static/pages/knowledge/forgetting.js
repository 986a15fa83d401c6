import { call, stream } from "../../core/api.js";
import { fill, h } from "../../core/dom.js";
import { may } from "../../core/session.js";
import { day, dayEnd } from "../../core/time.js";
import { count, number } from "../../core/words.js";
import { linkButton } from "../../widgets/actions.js";
import { asking } from "../../widgets/dialogs.js";
import { form, input, submit } from "../../widgets/fields.js";
import { heading } from "../../widgets/heading.js";
import { citations } from "../../widgets/quotes.js";
import { empty, notice } from "../../widgets/states.js";

/** @param {Visit} visit @param {string} date @returns {Promise<Child>} */
async function outlook(visit, date) {
  const request = { scope: visit.scope, as_of: dayEnd(date) };
  // The first message has the total, and more ids than anyone will page through.
  const messages = stream("DynamicsService/Forget", { ...request, preview: true }, visit.signal);
  const { total = "0", record_ids = [] } = (await messages.next()).value ?? {};
  await messages.return(undefined);
  if (!Number(total))
    return empty(
      date ? "Nothing will have faded by then" : "Nothing has faded",
      "Choose a later day to see what would go first.",
    );

  async function run() {
    let archived = 0;
    for await (const message of stream("DynamicsService/Forget", request)) archived += message.record_ids.length;
    return `Archived ${count(archived, "record")}.`;
  }
  const question = {
    title: `Archive ${count(total, "record")}?`,
    text: "Recall will leave them out. You can undo this.",
    verb: "Archive",
    danger: true,
    run,
    after: visit.reload,
  };
  return [
    notice(
      "plain",
      `${count(total, "record")} ${date ? `will have faded by ${day(date)}` : "would be archived now"}.`,
      Number(total) > record_ids.length && ` The first ${number(record_ids.length)} are listed.`,
    ),
    may("write") && h("div", "row", asking("Archive them now", question)),
    citations(visit, record_ids).element,
  ];
}

/** @param {Visit} visit */
function undoing({ scope, reload }) {
  async function run() {
    const { restored } = await call("DynamicsService/UndoForget", { scope });
    return Number(restored) ? `Brought back ${count(restored, "record")}.` : "There was nothing to undo.";
  }
  return asking("Undo the last", {
    title: "Undo the last forgetting?",
    text: "What it archived is recalled again.",
    verb: "Undo",
    run,
    after: reload,
  });
}

/** @param {Visit} visit @returns {Child} */
export function render(visit) {
  const spared = "It spares what is pinned, important or well linked, and the sources of current facts.";
  const result = h(
    "div",
    { class: "stack", "aria-live": "polite" },
    empty("See what would be archived", `A preview changes nothing. ${spared}`),
  );
  const archive = linkButton("See the archive", "records", { state: "archived" });
  return h(
    "div",
    "narrow",
    heading(
      "Forgetting",
      "It archives records that have faded from disuse. It erases nothing.",
      archive,
      may("write") && undoing(visit),
    ),
    h(
      "div",
      "stack",
      form(
        "row bottom",
        async ({ as_of }) => fill(result, await outlook(visit, as_of)),
        input("As of", "as_of", { type: "date" }),
        submit("Preview"),
      ),
      result,
    ),
  );
}
