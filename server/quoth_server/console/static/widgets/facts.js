// Facts and claims as text and as lists.

import { badge, h, metaRow } from "../core/dom.js";
import { enumLabel, withSpaces } from "../core/format.js";
import { pageHref } from "../core/navigation.js";
import { formatDay } from "../core/time.js";

/** @type {Record<string, string>} */
const AUTHORITY_LABELS = {
  AUTHORITY_EXPLICIT: "stated through the API",
  AUTHORITY_OWN: "in their own words",
  AUTHORITY_HEARSAY: "hearsay",
  AUTHORITY_INFERENCE: "a model's inference",
};

/**
 * Return the words for how well founded a fact or a claim is.
 * @param {{authority: string}} claim
 */
export function authorityLabel(claim) {
  return AUTHORITY_LABELS[claim.authority];
}

/**
 * Return what a fact says of its subject. The predicate "did" is left out, as an episode's value has its own verb.
 * @param {{predicate: string, value: string}} fact
 * @returns {Child}
 */
export function predicateAndValue({ predicate, value }) {
  const valueElement = h("bdi", {}, value);
  return predicate === "did" ? valueElement : [h("i", {}, withSpaces(predicate)), " ", valueElement];
}

/**
 * Return a fact's subject, predicate and value.
 * @param {{subject: string, predicate: string, value: string}} fact
 * @returns {Child}
 */
export function factStatement(fact) {
  return [h("bdi", {}, fact.subject), " ", predicateAndValue(fact)];
}

/**
 * Return the words for when a fact holds.
 * @param {{valid_from: string, valid_to: string, precision: string, kind: string}} fact
 */
export function validityPeriod({ valid_from, valid_to, precision, kind }) {
  const firstDay = formatDay(valid_from);
  if (valid_to) return `${firstDay} to ${formatDay(valid_to)}`;
  if (precision === "PRECISION_SAID") return `said ${firstDay}`;
  return kind === "FACT_KIND_EPISODE" ? firstDay : `since ${firstDay}`;
}

/**
 * Return a badge for a fact that is contested, possibly out of date or not active, and nothing for any other.
 * @param {Wire<"Fact">} fact
 */
export function factStatusBadge(fact) {
  if (fact.contested) return badge("contested", "warn");
  if (fact.possibly_out_of_date) return badge("possibly out of date", "warn");
  if (fact.status === "FACT_STATUS_ACTIVE") return null;
  return badge(enumLabel(fact.status, "FACT_STATUS"));
}

/**
 * Return the address of a fact's page.
 * @param {{id: string}} fact
 */
export function factHref({ id }) {
  return pageHref("knowledge/fact", { id });
}

/**
 * Return a list of facts, each linked to its page.
 * @param {Wire<"Fact">[]} facts
 */
export function factList(facts) {
  const items = facts.map((fact) => {
    const link = h("a", { class: "statement", href: factHref(fact) }, factStatement(fact));
    return h("li", {}, link, metaRow(validityPeriod(fact), authorityLabel(fact), factStatusBadge(fact)));
  });
  return h("ul", "list", items);
}
