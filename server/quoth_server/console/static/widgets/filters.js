// The fields of a Filter, kept in the address.

import { h } from "../core/dom.js";
import { addDays, dayStart } from "../core/time.js";
import { capital, commaList } from "../core/words.js";
import { input, select } from "./fields.js";

const NAMES = ["speaker", "role", "source", "session", "kind", "tags", "from", "to"];
const ZONE = "In your time zone, not the speaker's.";
const ROLES = ["user", "assistant", "system", "tool"];

/** @param {Params} params @returns {Part<"Filter">} */
export function filterOf({ speaker, role, source, session, kind, tags, from, to }) {
  const one = (/** @type {string | undefined} */ value) => (value ? [value] : []);
  return {
    speakers: one(speaker),
    roles: one(role && `ROLE_${role.toUpperCase()}`),
    sources: one(source),
    sessions: one(session),
    kinds: one(kind),
    tags: commaList(tags ?? ""),
    since: dayStart(from),
    until: dayStart(to && addDays(to, 1)),
  };
}

/** How many are set. @param {Params} params */
export function filtersSet(params) {
  return NAMES.filter((name) => params[name]).length;
}

/** @param {Params} params */
export function filterFields(params) {
  const text = (/** @type {string} */ name) => input(capital(name), name, { value: params[name] });
  const set = filtersSet(params);
  return h(
    "details",
    { class: "filters", open: set > 0 },
    h("summary", {}, set ? `Filters (${set})` : "Filters"),
    h(
      "div",
      "grid",
      text("speaker"),
      select("Role", "role", [["", "Any"], ...ROLES.map((role) => [role, capital(role)])], params.role),
      text("source"),
      text("session"),
      text("kind"),
      input("Tags", "tags", { value: params.tags, placeholder: "one, another" }),
      input("Said from", "from", { type: "date", value: params.from }, ZONE),
      input("Said up to", "to", { type: "date", value: params.to }, ZONE),
    ),
  );
}
