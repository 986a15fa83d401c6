// Conversations by day, the latest first, kept up to date as records arrive.

import { go, href } from "../../core/address.js";
import { call } from "../../core/api.js";
import { fill, h, meta } from "../../core/dom.js";
import { follow } from "../../core/live.js";
import { may } from "../../core/session.js";
import { day, longDay } from "../../core/time.js";
import { number } from "../../core/words.js";
import { button, linkButton } from "../../widgets/actions.js";
import { form, input, select, submit } from "../../widgets/fields.js";
import { filterFields, filterOf, filtersSet } from "../../widgets/filters.js";
import { heading } from "../../widgets/heading.js";
import { paged, pagesOf } from "../../widgets/paged.js";
import { conversationHref, recordOf } from "../../widgets/quotes.js";
import { empty } from "../../widgets/states.js";
import { search } from "./search.js";
import { byDay, turn } from "./turn.js";

const LIVENESS = {
  live: "Live",
  lost: "Reconnecting…",
  refused: "Out of this key's reach. Choose another scope, at the top.",
};
const SHOWN_CHANGES = ["STORED", "ERASED", "SPEAKERS", "MARKED", "SCOPE_DELETED"].map((kind) => `CHANGE_KIND_${kind}`);
const STATES = [
  ["", "All records"],
  ["pinned", "Pinned"],
  ["archived", "Archived"],
  ["current", "Not archived"],
];

/** @param {Visit} visit */
function selection({ scope, params }) {
  const marked = { pinned: { pinned: true }, archived: { archived: true }, current: { archived: false } }[params.state];
  return { scope, filter: filterOf(params), newest_first: true, ...marked };
}

/** One session's turns of one day, read downwards. @param {Wire<"StoredRecord">[]} latestFirst */
function conversation(latestFirst) {
  const { session, source } = recordOf(latestFirst[0]);
  const turns = latestFirst.toReversed();
  const title = session ? h("a", { href: conversationHref(turns[0].record_id) }, session) : "Notes without a session";
  return h(
    "article",
    "conversation",
    meta(h("b", {}, title), source),
    h(
      "ol",
      {},
      turns.map((stored) => turn(stored)),
    ),
  );
}

/** @param {Visit} visit */
function recordList(visit) {
  const { params, signal } = visit;
  const request = { ...selection(visit), day: params.day, page_size: 50 };
  return paged({
    ...pagesOf(
      (page_token) => call("MemoryService/ListRecords", { ...request, page_token }, signal),
      (page) => page.records,
    ),
    draw: (records) =>
      byDay(records).map(([date, own]) => [
        h("h2", "day", longDay(date)),
        [...Map.groupBy(own, (stored) => recordOf(stored).session).values()].map(conversation),
      ]),
    none: () =>
      filtersSet(params) || params.state || params.day
        ? empty(
            "No record passes these filters",
            "Loosen them, or start again.",
            linkButton("Clear the filters", "records"),
          )
        : empty(
            "This scope has no records",
            "They appear here as they arrive.",
            may("write") && linkButton("Import a file", "records/import"),
          ),
    more: "Show older",
  });
}

/** @param {Visit} visit */
function dayList(visit) {
  const { params, signal } = visit;
  const choice = (/** @type {string} */ date, /** @type {Child} */ label) =>
    h(
      "li",
      {},
      h(
        "a",
        {
          href: href("records", { ...params, q: "", day: date }),
          "aria-current": !params.q && date === (params.day ?? "") && "true",
        },
        label,
      ),
    );
  return paged({
    ...pagesOf(
      (page_token) => call("MemoryService/ListDays", { ...selection(visit), page_size: 20, page_token }, signal),
      (page) => page.days,
    ),
    draw: (days) =>
      h(
        "ul",
        "choices",
        choice("", "Latest"),
        days.map((each) => choice(each.day, [h("span", {}, day(each.day)), h("small", {}, number(each.record_count))])),
      ),
    none: () => h("p", "muted", "No days"),
    more: "Earlier days",
  });
}

/** @param {Visit} visit @returns {Promise<Child>} */
export async function render(visit) {
  const { params } = visit;
  const [days, records] = [dayList(visit), params.q ? search(visit) : recordList(visit)];
  const [live, news] = [h("span", "live"), h("div", "news")];

  async function refresh() {
    fill(news);
    await Promise.all([days.restart(), records.restart()]);
  }
  // A reader who has paged on would lose their place, so they are asked.
  async function changed() {
    if (!days.pagedOn() && !records.pagedOn()) await refresh();
    else if (!news.hasChildNodes()) fill(news, button("Records have changed. Show the latest", refresh, "primary"));
  }
  await Promise.all([days.ready, records.ready]);
  if (!params.q) {
    follow(visit, SHOWN_CHANGES, changed, (state) => {
      fill(live, LIVENESS[state]).classList.toggle("on", state === "live");
    });
  }

  const finder = form(
    { class: "finder", role: "search" },
    (values) => go("records", values),
    h(
      "div",
      "row bottom",
      input("Search", "q", { type: "search", value: params.q, placeholder: "By words or meaning" }),
      select("Show", "state", STATES, params.state),
      submit("Apply"),
    ),
    filterFields(params),
  );
  return [
    heading("Conversations", "", live),
    finder,
    h("div", "browser", h("nav", { "aria-label": "Days" }, days.element), h("div", {}, news, records.element)),
  ];
}
