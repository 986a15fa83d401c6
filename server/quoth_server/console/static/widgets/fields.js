// Labelled inputs, and forms that hand their values to a function.

import { fill, h } from "../core/dom.js";
import { busy } from "./actions.js";
import { notice } from "./states.js";

/** @typedef {import("../core/dom.js").Attributes} Attributes */

/** @param {string} label @param {HTMLElement} control @param {string} hint */
export function field(label, control, hint = "") {
  control.id = `field-${crypto.getRandomValues(new Uint32Array(1))}`;
  if (hint) control.setAttribute("aria-describedby", `${control.id}-hint`);
  const help = hint && h("small", { id: `${control.id}-hint` }, hint);
  return h("div", "field", h("label", { for: control.id }, label), control, help);
}

/** @param {string} label @param {string} name @param {Attributes} attributes @param {string} [hint] */
export function input(label, name, attributes = {}, hint = undefined) {
  const latest = attributes.type === "date" && "2199-12-31"; // The server's limit. It also keeps a year to four digits.
  return field(label, h("input", { name, autocomplete: "off", max: latest, ...attributes }), hint);
}

/** @param {string} label @param {string} name @param {string[][]} options Each is a value and its label. @param {string} [chosen] */
export function select(label, name, options, chosen = "") {
  const choices = options.map(([value, text]) => h("option", { value, selected: value === chosen }, text));
  return field(label, h("select", { name }, choices));
}

/** @param {string} label @param {string} name @param {boolean} checked */
export function checkbox(label, name, checked = false) {
  return h("label", "check", h("input", { type: "checkbox", name, value: "1", checked }), label);
}

/** @param {string} legend @param {Child[]} children */
export function group(legend, ...children) {
  return h("fieldset", {}, h("legend", {}, legend), h("div", "row", children));
}

/** @param {string} label @param {string} style */
export function submit(label, style = "primary") {
  return h("button", { type: "submit", class: style }, label);
}

/**
 * A failure of `run` shows in the form, which keeps what was typed. A box that is not ticked has no value.
 * @param {Attributes | string} attributes @param {(values: Params) => unknown} run @param {Child[]} children
 */
export function form(attributes, run, ...children) {
  const problem = h("div", "problem");
  const element = h("form", attributes, children, problem);
  element.addEventListener("submit", (event) => {
    event.preventDefault();
    fill(problem);
    const values = Object.fromEntries([...new FormData(element)].map(([name, value]) => [name, String(value)]));
    busy(
      event.submitter ?? element,
      () => run(values),
      (message) => fill(problem, notice("bad", message)),
    );
  });
  return element;
}

/** A list that takes effect as soon as it changes. @param {HTMLElement} control @param {(value: string) => unknown} run */
export function onChange(control, run) {
  control.addEventListener("change", (event) => run(/** @type {HTMLSelectElement} */ (event.target).value));
  return control;
}
