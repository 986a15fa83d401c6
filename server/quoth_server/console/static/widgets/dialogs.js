// Modal questions. The browser's own dialog holds the focus, closes on Escape, and gives the focus back.

import { h, verbatim } from "../core/dom.js";
import { button, copyButton, toast } from "./actions.js";
import { form, submit } from "./fields.js";

/** @param {string} title @param {(close: () => void) => Child} content */
export function modal(title, content) {
  const dialog = h("dialog", { "aria-label": title }, h("h2", {}, title));
  dialog.addEventListener("close", () => dialog.remove());
  dialog.append(
    h(
      "div",
      "stack",
      content(() => dialog.close()),
    ),
  );
  document.body.append(dialog);
  dialog.showModal();
}

export function closeDialogs() {
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
}

/**
 * @typedef {object} Question
 * @property {string} title
 * @property {Child} [text]
 * @property {Child} [fields]
 * @property {string} verb The label of the button that goes ahead. Cancel comes first, so Enter alone destroys nothing.
 * @property {boolean} [danger]
 * @property {(values: Params) => Promise<unknown>} run A string that it gives is shown as a message.
 * @property {() => unknown} [after] Runs once the dialog has closed.
 */

/** @param {Question} question */
export function ask({ title, text, fields, verb, danger, run, after }) {
  modal(title, (close) => {
    async function goAhead(/** @type {Params} */ values) {
      const outcome = await run(values);
      close();
      if (typeof outcome === "string") toast(outcome);
      await after?.();
    }
    const buttons = h("div", "row end", button("Cancel", close), submit(verb, danger ? "primary danger" : "primary"));
    return form("stack", goAhead, text && h("p", "muted", text), fields, buttons);
  });
}

/** A button that asks first. @param {string} label @param {Question} question @param {string} style */
export function asking(label, question, style = "") {
  return button(label, () => ask(question), `${style} ${question.danger ? "danger" : ""}`);
}

/** @param {string} title @param {string} secret */
export function showSecret(title, secret) {
  modal(title, (close) => [
    h("p", "muted", "Copy it now. It is not shown again."),
    verbatim("Secret", secret),
    h("div", "row end", copyButton("Copy", secret), button("Done", close, "primary")),
  ]);
}
