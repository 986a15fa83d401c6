// The sign-in page, which exchanges an API key for a session.

import { h } from "../core/dom.js";
import { signIn } from "../core/session.js";
import { form, inputField, submitButton } from "../widgets/forms.js";
import { notice } from "../widgets/messages.js";

/**
 * Return the sign-in page.
 * @param {string} reason Why the reader is here again, if there is a reason.
 * @param {() => unknown} onSignedIn
 */
export function signInPage(reason, onSignedIn) {
  document.title = "Sign in · Quoth";

  /** @param {Params} values */
  async function submitKey({ key }) {
    await signIn({ key: key.trim() });
    await onSignedIn();
  }

  const hint =
    "It is exchanged for a session that expires. The console does not store it, " +
    "though a password manager may offer to.";
  return h(
    "main",
    "door",
    h("h1", "wordmark", "Quoth"),
    h("p", "motto", "See what it remembers, and why it recalled that."),
    reason && notice("warn", reason),
    form(
      "stack",
      submitKey,
      inputField("API key", "key", { type: "password", required: true }, hint),
      submitButton("Sign in"),
    ),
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
