// The people and things that facts are about, and what is known of one of them.

import { amend, here, href } from "../../core/address.js";
import { call } from "../../core/api.js";
import { h, section } from "../../core/dom.js";
import { may } from "../../core/session.js";
import { dayStart } from "../../core/time.js";
import { number } from "../../core/words.js";
import { asking } from "../../widgets/dialogs.js";
import { input } from "../../widgets/fields.js";
import { heading } from "../../widgets/heading.js";
import { paged, pagesOf } from "../../widgets/paged.js";
import { empty } from "../../widgets/states.js";
import { graph } from "./graph.js";
import { knownOn } from "./known-on.js";
import { timeline } from "./timeline.js";

/** @param {string} entity */
const entityHref = (entity) => href("knowledge", { entity, find: here().params.find });

/** @param {Visit} visit @param {string} subject */
function stating({ scope, reload }, subject) {
  const fields = [
    input("Subject", "subject", { required: true, value: subject }),
    input("Predicate", "predicate", { required: true, placeholder: "lives in" }),
    input("Value", "value", { required: true }),
    input("True since", "since", { type: "date" }, "Leave it empty for now."),
  ];
  const run = (/** @type {Params} */ { since, ...fact }) =>
    call("KnowledgeService/AssertFact", { scope, ...fact, valid_from: dayStart(since) }).then(
      () => "The fact is stated.",
    );
  return (
    may("write") &&
    asking("State a fact", {
      title: "State a fact",
      text: "It outweighs whatever a record says.",
      fields,
      verb: "State it",
      run,
      after: reload,
    })
  );
}

/** @param {Visit} visit @param {string} current */
function entityList({ scope, params, signal }, current) {
  let prefix = params.find ?? "";
  const choice = (/** @type {Wire<"Entity">} */ { name, fact_count }) =>
    h(
      "li",
      {},
      h(
        "a",
        { href: entityHref(name), "aria-current": name === current && "true" },
        h("span", {}, name),
        h("small", {}, number(fact_count)),
      ),
    );
  const list = paged({
    ...pagesOf(
      (page_token) => call("KnowledgeService/ListEntities", { scope, prefix, page_size: 25, page_token }, signal),
      (page) => page.entities,
    ),
    draw: (entities) => h("ul", "choices", entities.map(choice)),
    none: () => h("p", "muted", "No name begins so."),
  });
  function oninput(/** @type {{target: HTMLInputElement}} */ { target }) {
    prefix = target.value.trim();
    amend({ find: prefix });
    list.restart();
  }
  return {
    element: h(
      "nav",
      { "aria-label": "Entities" },
      input("Find a name", "find", { type: "search", value: prefix, oninput }),
      list.element,
    ),
    ready: list.ready,
  };
}

/** @param {Visit} visit @param {string} entity */
async function dossier({ scope, params, signal }, entity) {
  let known_at = params.known ?? "";
  const factsAt = (/** @type {string} */ time, page_token = "") =>
    call(
      "KnowledgeService/ListFacts",
      { scope, filter: { entities: [entity], all_time: true, known_at: time }, page_size: 30, page_token },
      signal,
    );
  const latest = await factsAt("");
  const control = knownOn(known_at, (time) => {
    known_at = time;
    amend({ known: time });
    facts.restart();
    neighbours.restart();
  });
  control.learn(latest.facts);
  const facts = paged({
    ...pagesOf(
      async (token) => (token || known_at ? factsAt(known_at, token) : latest),
      (page) => page.facts,
    ),
    draw(found) {
      control.learn(found);
      return timeline(entity, found, latest.facts);
    },
    none: () =>
      known_at
        ? empty(
            "Nothing was known yet",
            "This goes by when Quoth was told, not when things were said. Choose a later day.",
          )
        : empty("Nothing is known", "Choose a name from the list."),
  });
  const neighbours = paged({
    load: async () => [
      [
        await call(
          "KnowledgeService/GetNeighbours",
          { scope, entity, filter: { all_time: true, known_at }, limit: 10 },
          signal,
        ),
      ],
      "",
    ],
    draw: (/** @type {Wire<"GetNeighboursResponse">[]} */ [found]) => graph(found, entityHref),
    none: () => null,
  });
  await Promise.all([facts.ready, neighbours.ready]);
  return h(
    "div",
    {},
    h("h2", "name", entity),
    control.element,
    facts.element,
    section("Neighbours", neighbours.element),
  );
}

/** Of the first few by name, the one of which most is known. @param {Visit} visit */
async function bestKnown({ scope, signal }) {
  const { entities } = await call("KnowledgeService/ListEntities", { scope, page_size: 25 }, signal);
  return entities.toSorted((a, b) => Number(b.fact_count) - Number(a.fact_count)).at(0)?.name ?? "";
}

/** @param {Visit} visit @returns {Promise<Child>} */
export async function render(visit) {
  const entity = visit.params.entity || (await bestKnown(visit));
  const title = heading("Entities", "What the records add up to, and when each thing held.", stating(visit, entity));
  if (!entity)
    return [
      title,
      empty(
        "No facts yet",
        "They are drawn from plain statements, such as “I live in Lisbon”. Records without any are still recalled.",
      ),
    ];
  const list = entityList(visit, entity);
  const [known] = await Promise.all([dossier(visit, entity), list.ready]);
  return [title, h("div", "browser", list.element, known)];
}
