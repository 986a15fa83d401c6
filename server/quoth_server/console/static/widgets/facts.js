// A fact in words.

import { href } from "../core/address.js";
import { badge, h, meta } from "../core/dom.js";
import { day } from "../core/time.js";
import { named, spaced } from "../core/words.js";

/** @type {Record<string, string>} */
const AUTHORITIES = {
  AUTHORITY_EXPLICIT: "stated through the API",
  AUTHORITY_OWN: "in their own words",
  AUTHORITY_HEARSAY: "hearsay",
  AUTHORITY_INFERENCE: "a model's inference",
};

/** @param {{authority: string}} claim */
export function authority(claim) {
  return AUTHORITIES[claim.authority];
}

/** What is said of its subject. An episode's value has a verb of its own. @param {{predicate: string, value: string}} fact @returns {Child} */
export function predication({ predicate, value }) {
  return [predicate !== "did" && [h("i", {}, spaced(predicate)), " "], h("bdi", {}, value)];
}

/** @param {{subject: string, predicate: string, value: string}} fact @returns {Child} */
export function statement(fact) {
  return [h("bdi", {}, fact.subject), " ", predication(fact)];
}

/** When it holds. @param {{valid_from: string, valid_to: string, precision: string, kind: string}} fact */
export function period({ valid_from, valid_to, precision, kind }) {
  if (valid_to) return `${day(valid_from)} to ${day(valid_to)}`;
  if (precision === "PRECISION_SAID") return `said ${day(valid_from)}`;
  return `${kind === "FACT_KIND_EPISODE" ? "" : "since "}${day(valid_from)}`;
}

/** @param {Wire<"Fact">} fact */
export function standing(fact) {
  return (
    (fact.contested && badge("contested", "warn")) ||
    (fact.status !== "FACT_STATUS_ACTIVE" && badge(named(fact.status, "FACT_STATUS")))
  );
}

/** @param {{id: string}} fact */
export function factHref({ id }) {
  return href("knowledge/fact", { id });
}

/** @param {Wire<"Fact">[]} facts */
export function factList(facts) {
  const item = (/** @type {Wire<"Fact">} */ fact) =>
    h(
      "li",
      {},
      h("a", { class: "statement", href: factHref(fact) }, statement(fact)),
      meta(period(fact), authority(fact), standing(fact)),
    );
  return h("ul", "list", facts.map(item));
}
