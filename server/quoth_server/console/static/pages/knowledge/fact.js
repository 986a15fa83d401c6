// One fact: who said so, what it replaced, and ways to put it right.

import { go, href } from "../../core/address.js";
import { ApiError, call } from "../../core/api.js";
import { badge, details, h, meta, section } from "../../core/dom.js";
import { may } from "../../core/session.js";
import { day, dayStart, moment } from "../../core/time.js";
import { count, named, percent } from "../../core/words.js";
import { asking } from "../../widgets/dialogs.js";
import { authority, period, standing, statement } from "../../widgets/facts.js";
import { input } from "../../widgets/fields.js";
import { heading } from "../../widgets/heading.js";
import { paged, slices } from "../../widgets/paged.js";
import { claimed } from "./claims.js";
import { timeline } from "./timeline.js";

const PAGE = 30;

/** @param {Visit} visit @param {Wire<"Fact"> | Wire<"Claim">} fact @param {boolean} editable @returns {Child} */
function actions({ scope }, { id: fact_id, subject, value }, editable) {
  const after = () => go("knowledge", { entity: subject });
  return [
    editable &&
      may("write") && [
        asking("Correct", {
          title: "Correct this fact",
          text: "The old value stays in its history.",
          fields: [
            input("Value", "value", { required: true, value }),
            input("True since", "since", { type: "date" }, "Leave it empty to keep its dates."),
          ],
          verb: "Save",
          async run(values) {
            const changed = values.value.trim() === value ? "" : values.value.trim();
            if (!changed && !values.since) throw new Error("nothing has changed; give another value or a date");
            await call("KnowledgeService/CorrectFact", {
              scope,
              fact_id,
              value: changed,
              valid_from: dayStart(values.since),
            });
            return "The fact is corrected.";
          },
          after,
        }),
        asking("Retract", {
          title: "Retract this fact?",
          text: "Its records and its history stay.",
          fields: input("It ended on", "ended", { type: "date" }, "Leave it empty if it was never true."),
          verb: "Retract",
          run: ({ ended }) =>
            call("KnowledgeService/RetractFact", { scope, fact_id, ended_at: dayStart(ended) }).then(
              () => "The fact is retracted.",
            ),
          after,
        }),
      ],
    may("delete") &&
      asking("Delete", {
        title: "Delete this fact?",
        text: "Its claims are erased, and its records stay. This cannot be undone.",
        verb: "Delete for good",
        danger: true,
        run: () => call("KnowledgeService/DeleteFact", { scope, fact_id }).then(() => "The fact is erased."),
        after,
      }),
  ];
}

/** @param {Wire<"Fact">} fact @param {Wire<"Strength"> | undefined} strength */
function held(fact, strength) {
  const about = details([
    [
      "About",
      fact.entities.map((entity, n) => [n > 0 && ", ", h("a", { href: href("knowledge", { entity }) }, entity)]),
    ],
    ["Kind", named(fact.kind, "FACT_KIND")],
    ["Due", fact.due && day(fact.due)],
    ["Confidence", percent(fact.confidence)],
    ["Learned", moment(fact.recorded_at)],
    ["Used", strength && count(strength.uses, "time")],
    ["Topics", fact.topics.join(", ")],
    ["Tags", fact.tags.join(", ")],
  ]);
  const settle = fact.contested && h("a", { href: href("knowledge/conflicts") }, "Settle the conflict");
  return { shown: fact, state: [standing(fact), settle], about, editable: true };
}

/** A fact that Quoth no longer holds lives on only as its claim. @param {Wire<"Claim">} claim @param {string} why */
function dropped(claim, why) {
  const about = details([
    ["Kind", named(claim.kind, "FACT_KIND")],
    ["Learned", moment(claim.recorded_at)],
  ]);
  return { shown: claim, state: [badge(why, "warn")], about, editable: false };
}

/** @param {Visit} visit @param {Wire<"Claim">[]} claims */
async function look({ scope, params: { id }, signal }, claims) {
  const claim = claims.find((each) => each.id === id);
  if (claim && claims.some(({ action, target_id }) => action === "CLAIM_ACTION_RETRACT" && target_id === id))
    return dropped(claim, "retracted");
  try {
    const { facts, strength } = await call("DynamicsService/Inspect", { scope, fact_id: id }, signal);
    return held(facts[0], strength);
  } catch (error) {
    if (claim && error instanceof ApiError && error.reason === "NOT_FOUND") return dropped(claim, "overruled");
    throw error;
  }
}

/** @param {Visit} visit @returns {Promise<Child>} */
export async function render(visit) {
  const request = { scope: visit.scope, fact_id: visit.params.id };
  const history = await call("KnowledgeService/GetFactHistory", request, visit.signal);
  const { shown, state, about, editable } = await look(visit, history.claims);
  const values = paged({
    ...slices(history.facts.toReversed(), PAGE),
    draw: (facts) => timeline(shown.subject, facts, []),
    none: () => null,
    more: "Show earlier values",
  });
  const claims = paged({
    ...slices(history.claims.toReversed(), PAGE),
    draw: (some) =>
      h(
        "ol",
        "list",
        some.map((claim) => h("li", {}, claimed(claim))),
      ),
    none: () => null,
    more: "Show earlier claims",
  });
  await Promise.all([values.ready, claims.ready]);
  return [
    heading("Fact", "", actions(visit, shown, editable)),
    h(
      "div",
      "columns",
      h(
        "div",
        {},
        h("div", "feature", h("p", "words display", statement(shown)), meta(period(shown), authority(shown), ...state)),
        history.facts.some(({ id }) => id !== shown.id) && section("Over time", values.element),
        section("Who said so", claims.element),
      ),
      h("aside", { "aria-label": "About this fact" }, section("Details", about)),
    ),
  ];
}
