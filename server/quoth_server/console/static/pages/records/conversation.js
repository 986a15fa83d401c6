// A record among the turns around it, with the quoted span highlighted.

import { go } from "../../core/address.js";
import { call } from "../../core/api.js";
import { h, meta, refill } from "../../core/dom.js";
import { may } from "../../core/session.js";
import { longDay } from "../../core/time.js";
import { count } from "../../core/words.js";
import { button } from "../../widgets/actions.js";
import { ask } from "../../widgets/dialogs.js";
import { heading } from "../../widgets/heading.js";
import { highlighted, recordOf } from "../../widgets/quotes.js";
import { byDay, turn } from "./turn.js";

/** The turns on one side of a record, nearest first. @param {Visit} visit @param {string} session @param {boolean} earlier */
function side({ scope, params, signal }, session, earlier) {
  const request = {
    scope,
    filter: { sessions: [session] },
    newest_first: earlier,
    start_record_id: params.id,
    page_size: 16,
  };
  return {
    /** @type {Wire<"StoredRecord">[]} */
    turns: [],
    token: "",
    async extend() {
      const page = await call("MemoryService/ListRecords", { ...request, page_token: this.token }, signal);
      this.turns.push(...page.records.filter(({ record_id }) => record_id !== params.id));
      this.token = page.next_page_token;
    },
  };
}

/** How many records a conversation has, of which the page shows only some. @param {Visit} visit @param {string} session */
async function size({ scope, signal }, session) {
  let [total, page_token] = [0, ""];
  do {
    const request = { scope, filter: { sessions: [session] }, page_size: 1000, page_token };
    const page = await call("MemoryService/ListDays", request, signal);
    for (const { record_count } of page.days) total += Number(record_count);
    page_token = page.next_page_token;
  } while (page_token);
  return total;
}

/** @param {Visit} visit @param {string} session */
function deleting(visit, session) {
  const run = () =>
    call("MemoryService/DeleteSession", { scope: visit.scope, session }).then(
      ({ deleted }) => `Erased ${count(deleted, "record")}.`,
    );
  async function confirm() {
    const records = count(await size(visit, session), "record");
    ask({
      title: "Delete this conversation?",
      text: `This erases ${records}: the whole of ${session}, with all that was drawn from it. It cannot be undone.`,
      verb: "Delete for good",
      danger: true,
      run,
      after: () => go("records"),
    });
  }
  return button("Delete conversation", confirm, "danger");
}

/** @param {Visit} visit @returns {Promise<Child>} */
export async function render(visit) {
  const { scope, params, signal } = visit;
  const opened = /** @type {Wire<"StoredRecord">} */ (
    (await call("MemoryService/GetRecord", { scope, record_id: params.id }, signal)).record
  );
  const { session, source, text } = recordOf(opened);
  const [before, after] = [side(visit, session, true), side(visit, session, false)];
  if (session) await Promise.all([before.extend(), after.extend()]);

  const span = { start: Number(params.start ?? 0), end: Number(params.end ?? text.length) };
  const transcript = h("div", "transcript");
  function draw() {
    const more = (/** @type {typeof before} */ own, /** @type {string} */ label) =>
      own.token && button(label, () => own.extend().then(draw), "more");
    const days = byDay([...before.turns.toReversed(), opened, ...after.turns]).map(([date, turns]) => [
      h("h2", "day", longDay(date)),
      h(
        "ol",
        {},
        turns.map((stored) => turn(stored, (stored === opened && highlighted(text, span)) || undefined)),
      ),
    ]);
    refill(transcript, more(before, "Show earlier"), days, more(after, "Show later"));
  }
  draw();
  const title = session
    ? heading(session, meta("Conversation", source), may("delete") && deleting(visit, session))
    : heading("A note", "It has no session, and so no turns around it.");
  return h("div", "narrow", title, transcript);
}
