import { h } from "../core/dom.js";
import { signIn } from "../core/session.js";
import { form, input, submit } from "../widgets/fields.js";
import { notice } from "../widgets/states.js";

/** @param {string} reason Why the reader is here again. @param {() => unknown} enter */
export function signInPage(reason, enter) {
  document.title = "Sign in · Quoth";
  async function exchange(/** @type {Params} */ { key }) {
    await signIn({ key: key.trim() });
    await enter();
  }
  const hint =
    "It is exchanged for a session that expires. The console does not store it, though a password manager may offer to.";
  return h(
    "main",
    "door",
    h("h1", "wordmark", "Quoth"),
    h("p", "motto", "See what it remembers, and why it recalled that."),
    reason && notice("warn", reason),
    form("stack", exchange, input("API key", "key", { type: "password", required: true }, hint), submit("Sign in")),
    h(
      "p",
      "muted",
      "Or run ",
      h("code", {}, "quoth console"),
      " for a link that signs you in once. The first key is ",
      h("code", {}, "admin.key"),
      ", in the data folder.",
    ),
  );
}
