// Buttons that do something, and the messages that say how it went.

import { href } from "../core/address.js";
import { h } from "../core/dom.js";
import { abandoned, explain } from "./states.js";

const TOAST_MS = 6000;

/** A failure stays until it is dismissed, or another message comes. @param {string} text @param {"plain" | "bad"} tone */
export function toast(text, tone = "plain") {
  const message = h("div", `toast ${tone}`, h("span", {}, text));
  message.append(h("button", { type: "button", "aria-label": "Dismiss", onclick: () => message.remove() }, "×"));
  document.getElementById("toasts")?.replaceChildren(message);
  if (tone !== "bad") setTimeout(() => message.remove(), TOAST_MS);
}

/**
 * Run something once at a time. Unlike `disabled`, the mark leaves the focus where it is.
 * @param {HTMLElement} control @param {() => unknown} run @param {(message: string) => void} report
 */
export async function busy(control, run, report = (message) => toast(message, "bad")) {
  if (control.ariaDisabled) return;
  control.ariaDisabled = "true";
  try {
    await run();
  } catch (error) {
    if (!abandoned(error)) report(explain(error));
  } finally {
    control.ariaDisabled = null;
  }
}

/** @param {Child} label @param {() => unknown} run @param {import("../core/dom.js").Attributes | string} attributes */
export function button(label, run, attributes = {}) {
  const element = h("button", attributes, label);
  element.type = "button";
  element.addEventListener("click", () => busy(element, run));
  return element;
}

/** @param {string} label @param {string} path @param {Params} params */
export function linkButton(label, path, params = {}) {
  return h("a", { class: "button", href: href(path, params) }, label);
}

/** @param {string} label @param {string} text @param {string} style */
export function copyButton(label, text, style = "") {
  async function copy() {
    if (!isSecureContext) throw new Error("a browser copies only over HTTPS or on loopback; select the text instead");
    await navigator.clipboard.writeText(text);
    toast("Copied.");
  }
  return button(label, copy, style);
}
