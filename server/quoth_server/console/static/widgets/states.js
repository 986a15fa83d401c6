// What stands in for content: nothing yet, nothing at all, or a failure.

import { h } from "../core/dom.js";
import { capital } from "../core/words.js";

/** The server's message as a sentence. @param {unknown} error */
export function explain(error) {
  const message = error instanceof Error ? error.message : String(error);
  return `${capital(message)}${/[.!?]$/.test(message) ? "" : "."}`;
}

/** The reader left before the answer came. @param {unknown} error */
export function abandoned(error) {
  return error instanceof DOMException && error.name === "AbortError";
}

export function loading() {
  return h("p", "loading", "Loading…");
}

/** @param {string} title @param {Child} advice @param {Child[]} actions */
export function empty(title, advice, ...actions) {
  return h("div", "empty", h("p", "title", title), h("p", {}, advice), h("div", "row", actions));
}

/** @param {unknown} error @param {() => unknown} retry */
export function failed(error, retry) {
  const again = h("button", { type: "button", onclick: () => retry() }, "Try again");
  return h("div", { class: "failure", role: "alert" }, empty("That did not load", explain(error), again));
}

/** @param {"plain" | "good" | "warn" | "bad"} tone @param {Child[]} children */
export function notice(tone, ...children) {
  return h("p", { class: `notice ${tone}`, role: tone === "bad" && "alert" }, children);
}
