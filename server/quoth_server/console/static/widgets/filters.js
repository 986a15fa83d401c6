// The fields of a record filter, whose values are kept in the page's address.

import { h } from "../core/dom.js";
import { capitalise, splitCommaList } from "../core/format.js";
import { addDays, startOfDay } from "../core/time.js";
import { inputField, selectField } from "./forms.js";

const FILTER_PARAMS = ["speaker", "role", "source", "session", "kind", "tags", "from", "to"];
const TIME_ZONE_HINT = "In your time zone, not the speaker's.";
const ROLES = ["user", "assistant", "system", "tool"];

/**
 * Return the API's filter for the parameters of an address.
 * @param {Params} params
 * @returns {PartialWire<"Filter">}
 */
export function filterFromParams({ speaker, role, source, session, kind, tags, from, to }) {
  const listOf = (/** @type {string | undefined} */ value) => (value ? [value] : []);
  return {
    speakers: listOf(speaker),
    roles: listOf(role && `ROLE_${role.toUpperCase()}`),
    sources: listOf(source),
    sessions: listOf(session),
    kinds: listOf(kind),
    tags: splitCommaList(tags ?? ""),
    since: startOfDay(from),
    until: startOfDay(to && addDays(to, 1)),
  };
}

/**
 * Return how many of the filter's fields are set.
 * @param {Params} params
 */
export function countFilters(params) {
  return FILTER_PARAMS.filter((name) => params[name]).length;
}

/**
 * Return the filter's fields, folded away unless one is set.
 * @param {Params} params
 */
export function filterFields(params) {
  const textField = (/** @type {string} */ name) => inputField(capitalise(name), name, { value: params[name] });
  const filterCount = countFilters(params);
  const roleOptions = [["", "Any"], ...ROLES.map((role) => [role, capitalise(role)])];
  return h(
    "details",
    { class: "filters", open: filterCount > 0 },
    h("summary", {}, filterCount ? `Filters (${filterCount})` : "Filters"),
    h(
      "div",
      "grid",
      textField("speaker"),
      selectField("Role", "role", roleOptions, params.role),
      textField("source"),
      textField("session"),
      textField("kind"),
      inputField("Tags", "tags", { value: params.tags, placeholder: "one, another" }),
      inputField("Said from", "from", { type: "date", value: params.from }, TIME_ZONE_HINT),
      inputField("Said up to", "to", { type: "date", value: params.to }, TIME_ZONE_HINT),
    ),
  );
}
