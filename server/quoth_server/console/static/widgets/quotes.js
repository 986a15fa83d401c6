// A record's words, with who said them and when.

import { href } from "../core/address.js";
import { records } from "../core/api.js";
import { badge, h, meta } from "../core/dom.js";
import { said } from "../core/time.js";
import { named, shortened } from "../core/words.js";
import { paged, slices } from "./paged.js";

/** @typedef {{start: number, end: number}} Span In code points, as the API counts. */

const EXCERPT = 500;

/** A StoredRecord's own fields, which are always set. @param {Wire<"StoredRecord">} stored */
export function recordOf(stored) {
  return /** @type {Wire<"Record">} */ (stored.record);
}

/** @param {{speaker: string, role?: string}} record */
export function who({ speaker, role = "ROLE_UNSPECIFIED" }) {
  return speaker || named(role, "ROLE") || "Unattributed";
}

/** @param {string} text @param {Span} span @returns {Child} */
export function highlighted(text, { start, end }) {
  const points = [...text];
  const part = (/** @type {number} */ from, to = points.length) => points.slice(from, to).join("");
  return [part(0, start), h("mark", { tabindex: -1, "data-focus": true }, part(start, end)), part(end)];
}

/** @param {string} id @param {Span} [span] */
export function conversationHref(id, span) {
  return href("records/conversation", { id, start: span?.start, end: span?.end });
}

/** @param {string} id @param {Span} [span] */
export function conversationLink(id, span) {
  return h("a", { href: conversationHref(id, span) }, "Open in conversation");
}

/** @param {Child} text @param {string} style */
export function words(text, style = "") {
  return h("blockquote", { class: `words ${style}`, dir: "auto" }, text);
}

/** @param {{speaker: string, role?: string, time: string, source?: string, session?: string}} record @param {Child[]} more */
export function attribution(record, ...more) {
  const time = h("time", { datetime: record.time, title: record.time }, said(record.time));
  return meta(h("b", {}, who(record)), time, record.source, record.session, ...more);
}

/** @param {Wire<"StoredRecord">} stored */
export function marks(stored) {
  const { kind, tags } = recordOf(stored);
  return [
    stored.pinned && badge("pinned", "good"),
    stored.archived && badge("archived", "warn"),
    kind && badge(kind),
    tags.map((tag) => badge(`#${tag}`)),
  ];
}

/** @param {Wire<"StoredRecord">} stored */
function citation(stored) {
  const record = recordOf(stored);
  const open = conversationLink(stored.record_id);
  return h("li", "citation", words(shortened(record.text, EXCERPT)), attribution(record, open));
}

/** Records known only by id, fetched a few at a time. @param {Visit} visit @param {string[]} ids */
export function citations({ scope, signal }, ids) {
  const batches = slices(ids, 10);
  return paged({
    async load(token) {
      const [some, after] = await batches.load(token);
      return [await records(scope, some, signal), after];
    },
    draw: (/** @type {Wire<"StoredRecord">[]} */ found) => h("ul", "citations", found.map(citation)),
    none: () => h("p", "muted", "Those records have been deleted."),
  });
}
